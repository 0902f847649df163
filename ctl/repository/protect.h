/*
 * Lists what the host's git would run or follow. A session that changed any of it would have its own program run
 * outside the sandbox. A path is listed whether or not it exists, and so is each link on the way to it.
 *
 * An earlier session may have written what is read here, so nothing in a repository adds a grant. Only the user's own
 * configuration does, for the files that it names.
 */
#pragma once

#include "base/error.h"
#include "repository/discover.h"

struct protection {
	const char *home;                /* what git puts for ~; may be NULL */
	const struct checkout *checkout; /* the session's */
	struct strings read_only;
	struct strings kept_writable; /* git directories that lie in one of read_only */
	struct strings named;         /* in pairs: one of the user's configuration files, and a path that it names */

	struct strings user_hooks; /* relative paths of hooks, which apply in every worktree */
	struct strings visited;    /* each git directory, joined with the worktree that it was reached from */
	size_t components;         /* of the paths that were followed */
	struct error *err;         /* set by the first failure */
};

#define _cleanup_protection_ _cleanup_(protection_clear)

/* A relative `path` starts at `directory`. */
void protect_path(struct protection *protection, const char *directory, const char *path);
/* The user's and the system's configuration, the checkout, its other worktrees and its submodules. */
int protect_checkout(struct protection *protection);
void protection_clear(struct protection *protection);
