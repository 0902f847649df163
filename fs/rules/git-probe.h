/*
 * Looking at a repository on the host for access/git-guard.h. A git directory is recognised at the time of the change,
 * by its content, so it may have any name and be younger than the session.
 *
 * A session can write links and worktree records that name any path. The answer never depends on whether such a path
 * exists outside the view, unless it is a worktree of that very record.
 */
#pragma once

#include "access/git-guard.h"
#include "rules/probe.h"

/* The last walk over a repository's roots. git reads them all before it removes anything, so one serves a process. */
struct git_memo {
	pid_t pid;
	uint64_t directory_hash;
	int64_t expires;
	bool hidden;
};

struct git_probe {
	const struct rules *rules;
	const struct host *host;
	struct git_memo *memo; /* may be NULL */
	pid_t pid;             /* who makes the change, or 0 */
};

/*
 * Whether the change to the host's `path`, which holds no link, may rest on something that the view hides. If so, and
 * unless it is NULL, `ret_hidden` gets that path; it is not for the session's eyes. With a memo it must be NULL.
 */
bool git_change_is_unsafe(const struct git_probe *probe, const char *path, enum git_change change, char **ret_hidden);

bool git_is_directory(const struct host *host, const char *path);
/* The first hidden path at or beneath `name` in `directory`, or NULL. The caller frees it. */
char *git_find_hidden(const struct git_probe *probe, const char *directory, const char *name);
/* The same for all the roots of a git directory. */
char *git_find_hidden_root(const struct git_probe *probe, const char *directory);
/* The same for the worktree of a record, and for the files by which git finds it. */
char *git_find_hidden_worktree(const struct git_probe *probe, const char *record);
/* Where a file that holds `prefix` and a path leads, with links resolved; or NULL. */
char *git_follow_file(const struct git_probe *probe, const char *path, const char *prefix);
