/*
 * Taking what is private out of JSON that leaves the machine. It works by allow-list: a string stays only if a rule
 * says what kind of thing it is, so a field that is added later becomes a token until somebody has thought about it.
 * Tokens are numbered, not hashed, so a guess at a name cannot be tested against one.
 */
#pragma once

#include "base/json.h"

enum mask_kind {
	MASK_UNKNOWN,  /* a token, with --full-paths too; so are the keys of such an object */
	MASK_FIELDS,   /* an object whose keys are isoview's own */
	MASK_MAP,      /* an object whose keys are names; its members are FIELD.* */
	MASK_PUBLIC,   /* one of isoview's own words, a time or a digest */
	MASK_NAME,     /* a name that the user chose */
	MASK_PATH,     /* a path or a pattern */
	MASK_RULE,     /* "key: pattern" */
	MASK_MESSAGE,  /* a sentence of isoview's, which may mention paths and sessions */
	MASK_SENTENCE, /* one that mentions no session, so that an id such as "a" does not garble it */
	MASK_CAUSE,    /* may quote a file, so it stays only if it is the text of an errno */
	MASK_WITHHELD, /* never shown, nor whether two are equal */
};

/* A list of them ends with {0}. Numbers and booleans need none. */
struct mask_rule {
	enum mask_kind kind;
	const char *fields; /* separated by blanks, each as "a.b.c"; an array adds nothing to its elements' names */
};

struct mask {
	bool full_paths;
	const char *session; /* the one that the user asked about, or NULL */
	json_t *tokens;      /* by what they stand for */
	struct strings homes, identities;
	struct strings directories; /* that a message may mention, and that may hold blanks */
	struct strings hidden;      /* session ids that are tokens wherever they are */
};

void mask_init(struct mask *ret, const char *session, bool full_paths);
void mask_clear(struct mask *mask);
/* A session may have been opened with another runtime directory than this process has. Either may be NULL. */
void mask_add_session(struct mask *mask, const char *id, const char *runtime_dir);

char *mask_name(struct mask *mask, const char *name);
/* `always` overrides --full-paths. */
char *mask_path(struct mask *mask, const char *path, bool always);
char *mask_message(struct mask *mask, const char *message, bool names_sessions);
const char *mask_token(struct mask *mask, const char *text);
/* A masked copy. */
json_t *mask_json(struct mask *mask, const struct mask_rule *rules, json_t *value);
