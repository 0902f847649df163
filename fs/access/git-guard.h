/*
 * Which changes in a git directory are safe only if git saw the truth. git takes a ref that is not listed for absent,
 * and a worktree that it cannot lstat() for deleted, and then prunes. Every name of git's that the server knows is in
 * this module; rules/git-probe.h looks at the host for it.
 */
#pragma once

#include <stddef.h>

#include "access/decide.h"

#define GIT_HEAD "HEAD"
#define GIT_OBJECTS "objects"
#define GIT_PACKED_REFS "packed-refs"
#define GIT_WORKTREES "worktrees"
/* In a worktree's record: where its .git file is, and that it must not be pruned. */
#define GIT_RECORD_PLACE "gitdir"
#define GIT_RECORD_LOCKED "locked"
/* What a .git file starts with. */
#define GIT_FILE_PREFIX "gitdir: "

enum git_change {
	GIT_REMOVE = 1,  /* unlink, or rename away */
	GIT_SHORTEN = 2, /* rename a smaller file over it */
	GIT_CREATE = 4,  /* rename a file to a name that was free */
};

/* What git has to see in order to be right about a change. */
enum git_basis {
	GIT_BASIS_ROOTS,       /* all of git_roots */
	GIT_BASIS_WORKTREE,    /* the worktree whose record holds the path */
	GIT_BASIS_PACKED_REFS, /* packed-refs */
	GIT_BASIS_OWN_REF,     /* that, and the ref whose log the path is */
};

struct git_guard {
	const char *pattern; /* for fnmatch(), from the git directory */
	unsigned changes;
	enum git_basis basis;
};

/* What git reads to decide that an object is unreachable, and where it moves objects to. It ends with NULL. */
extern const char *const git_roots[];

/* Whether a guard could apply to the path. Ordinary paths cost no more than this. */
bool git_may_guard(const char *path);
/* The next guard after `previous`, which may be NULL, on this change to a path inside a git directory; or NULL. */
const struct git_guard *git_next_guard(const char *inside, enum git_change change, const struct git_guard *previous);
/* Whether git would be misled about the path, given what the host has there. */
bool decision_misleads_git(const struct decision *path, enum host_kind found);
