/*
 * A cgroup (version 2) for an unisolated session, where this user may make one. It holds the session's processes
 * together even after their supervisor has been killed.
 */
#pragma once

/* Makes one beneath this process's own, with a name that is never used again. NULL if that is not possible. */
char *cgroup_make(void);
/* The rest return a negative errno on failure. This one moves the calling process. */
int cgroup_enter(const char *path);
/* 1 or 0, and -ENOENT once it has been removed. */
int cgroup_is_populated(const char *path);
int cgroup_kill(const char *path);
/* With those beneath it. -EBUSY while it has a process. */
int cgroup_remove(const char *path);
