/* Looking at host files without following links, triggering automounts, or sending a request to a view. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/buffer.h"

struct host_stat {
	struct stat st;
	int64_t birth;         /* stx_btime in ns, or 0 if unknown; tells apart files that reuse an inode number */
	struct timespec btime; /* stx_btime on any filesystem, for showing */
	bool has_btime;
	bool mount_root; /* a filesystem is mounted here */
};

/* An empty `name` means `dir_fd` itself. -EDEADLK at a reserved mount: a view, procfs, sysfs or the like. */
int host_stat(int dir_fd, const char *name, struct host_stat *ret_stat);
/* The same without waiting for the server of a mounted directory, of which only the type and identity are current. */
int host_stat_kind(int dir_fd, const char *name, struct host_stat *ret_stat);
/* fcntl() with a command for locks, under a name of its own because it can wait for a server. */
int host_lock(int fd, int command, struct flock *lock);
/*
 * Opens `path`, of any length, beneath a directory. It follows no symlink and enters no reserved mount: inside its own
 * view a server would deadlock. An empty `path` is the directory.
 */
int host_open(int dir_fd, const char *path, int flags);
/* Whether the filesystem may change without an inotify event, as NFS, FUSE and a VM's shared folders do. */
bool fs_misses_inotify_events(int fd);

bool host_same_file(const struct host_stat *a, const struct host_stat *b);
/* A hash of the stat data. It changes when the file is replaced or modified, unless host_stat_is_racy(). */
uint64_t host_stat_hash(const struct host_stat *stat);
/* Whether ctime is so recent that another write could leave it unchanged, as with git's "racily clean" files. */
bool host_stat_is_racy(const struct host_stat *stat);
