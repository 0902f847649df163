/*
 * Removes private names from JSON that leaves the machine, by replacing them with tokens such as "name-3". It works by
 * allow-list: a string is kept only if a rule says what kind it is, so a new field is masked until it gets a rule.
 * Tokens are numbered, not hashed, so a guess at a name cannot be tested against one.
 */
#pragma once

#include "base/json.h"

enum mask_kind {
	MASK_UNKNOWN,        /* a token, with --full-paths too; so are the keys of such an object */
	MASK_FIELDS,         /* an object whose keys are isoview's own */
	MASK_MAP,            /* an object whose keys are names; its members are FIELD.* */
	MASK_PUBLIC,         /* one of isoview's own words, a time or a digest; or as MASK_FIELDS */
	MASK_NAME,           /* a name that the user chose */
	MASK_PATH,           /* a path or a pattern */
	MASK_ENTRY,          /* a pattern, or an object whose keys are isoview's own */
	MASK_RULE,           /* "key: pattern" */
	MASK_MESSAGE,        /* a message of isoview's, which may mention paths and sessions */
	MASK_MESSAGE_NO_IDS, /* mentions no session, so an id such as "a" is not replaced in it */
	MASK_ERRNO_TEXT,     /* may quote a file, so it is kept only if it is an errno's text */
	MASK_WITHHELD,       /* never shown, nor whether two are equal */
};

/* Says how some fields are masked. A list of rules ends with {0}. Numbers and booleans need no rule. */
struct mask_rule {
	enum mask_kind kind;
	const char *fields; /* space-separated, each as "a.b.c"; array indexes are not part of a name */
};

struct mask {
	bool full_paths;
	const char *session; /* the one that the user asked about, or NULL */
	json_t *tokens;      /* original text -> token */
	struct strings homes, user_and_host;
	struct strings directories;     /* known paths, to find the end of one with spaces in a message */
	struct strings hidden_sessions; /* session ids that are masked wherever they appear */
};

void mask_init(struct mask *ret, const char *session, bool full_paths);
void mask_clear(struct mask *mask);
/* Registers a session's id, and its runtime directory, which may differ from ours. Either may be NULL. */
void mask_add_session(struct mask *mask, const char *id, const char *runtime_dir);

char *mask_name(struct mask *mask, const char *name);
/* `always` masks the path even with --full-paths. */
char *mask_path(struct mask *mask, const char *path, bool always);
char *mask_message(struct mask *mask, const char *message, bool names_sessions);
const char *mask_token(struct mask *mask, const char *text);
/* Returns a masked copy of `value`. */
json_t *mask_json(struct mask *mask, const struct mask_rule *rules, json_t *value);
