/*
 * A cgroup (v2) for an unisolated session, if this user may create one. It keeps the session's processes findable and
 * killable even after their supervisor has been killed.
 */
#pragma once

/* Creates a child of this process's cgroup, with a random name. Returns its path, or NULL if that is not possible. */
char *cgroup_make(void);
/* The functions below return a negative errno on failure. This one moves the calling process into the cgroup. */
int cgroup_enter(const char *path);
/* 1 or 0, and -ENOENT once it has been removed. */
int cgroup_is_populated(const char *path);
int cgroup_kill(const char *path);
/* Removes the cgroup and its descendants. -EBUSY while one of them has a process. */
int cgroup_remove(const char *path);
