/* Looking at host files without following links, triggering automounts, or sending a request to a view. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct host_stat {
	struct stat st;
	int64_t birth;   /* tells a new file from a deleted one whose inode number it reuses; 0 where unknown */
	bool mount_root; /* a filesystem is mounted here */
};

/* An empty `name` means `dir_fd` itself. -EDEADLK for a mount of procfs, sysfs, their kin, or a view. */
int host_stat(int dir_fd, const char *name, struct host_stat *ret_stat);
/*
 * Opens `path`, of any length, beneath a directory. It follows no link and enters none of those mounts: inside its own
 * view a server would wait for itself. An empty `path` is the directory.
 */
int host_open(int dir_fd, const char *path, int flags);
/* Whether the filesystem may change without an inotify event. */
bool host_is_silent(int fd);

bool host_same_file(const struct host_stat *a, const struct host_stat *b);
/* A number that changes whenever the file is replaced or modified, unless host_is_fresh(). */
uint64_t host_signature(const struct host_stat *stat);
/* Whether the file changed so recently that another change could leave its times as they are. */
bool host_is_fresh(const struct host_stat *stat);
