/*
 * A support bundle. It is gathered and masked in memory, so that the user can review its contents before anything is
 * written. A part that cannot be gathered is listed under `problems`, and does not fail the bundle.
 */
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

/* `id` may be NULL for all sessions. Fails only if `id` is invalid, or is missing from a readable state.db. */
int bundle_gather(struct bundle *ret, const char *id, bool full_paths, struct error *err);
void bundle_clear(struct bundle *bundle);
char *bundle_summary(const struct bundle *bundle);
/* Atomically writes a .tar.gz of mode 0600. Only isoview-bundle calls this, so isoctl does not load libarchive. */
int bundle_write(const struct bundle *bundle, const char *path, struct error *err);

/* One JSON file of a bundle. To add one, add a row to bundle-parts.c. */
struct bundle_part {
	const char *name;
	enum {
		SCOPE_MACHINE,
		SCOPE_STORE,          /* needs bundle->registry.store */
		SCOPE_SESSION_RECORD, /* one for each session in state.db */
		SCOPE_SESSION_STATUS, /* the same, unless its server does not answer */
	} scope;
	/* `session` is NULL for the first two scopes. */
	int (*gather)(struct bundle *bundle, const struct session *session, json_t **ret_value, struct error *err);
	const struct mask_rule *rules;
};

/* Ends with {0}. */
extern const struct bundle_part bundle_parts[];
