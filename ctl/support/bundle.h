/* A support bundle: gathered and masked in memory, so that it can be listed before anything is written. */
#pragma once

#include "session/session.h"
#include "support/mask.h"

struct bundle {
	struct mask mask;
	struct registry registry; /* its store is NULL if state.db cannot be used */
	json_t *files;            /* by name: a masked JSON value, or a string for a file of text */
	json_t *problems;         /* what could not be gathered: [{"part","code","message"}], masked */
};

#define _cleanup_bundle_ _cleanup_(bundle_clear)

/* `id` may be NULL for all sessions. It fails only for an id that is invalid, or that a sound state.db lacks. */
int bundle_gather(struct bundle *ret, const char *id, bool full_paths, struct error *err);
void bundle_clear(struct bundle *bundle);
char *bundle_summary(const struct bundle *bundle);
/* Writes a .tar.gz of mode 0600, whole or not at all. Only isoview-bundle has this, and with it libarchive. */
int bundle_write(const struct bundle *bundle, const char *path, struct error *err);

/* One JSON file of a bundle. To add one, add a row to bundle-parts.c. */
struct bundle_part {
	const char *name;
	enum {
		PART_OF_MACHINE,
		PART_OF_STATE,   /* needs bundle->registry.store */
		PART_OF_RECORD,  /* one for each session */
		PART_OF_SESSION, /* the same, but not for one whose server does not answer */
	} scope;
	/* `session` is NULL for the first two scopes. */
	int (*gather)(struct bundle *bundle, const struct session *session, json_t **ret_value, struct error *err);
	const struct mask_rule *rules;
};

/* Ends with {0}. */
extern const struct bundle_part bundle_parts[];
