/*
 * What a command line leaves in the sandbox, once bubblewrap has applied all of it in order. A mount removes whatever
 * came before it at or beneath its path, so in the result the later one is also the deeper one, as in a policy. Every
 * path is free of links: a source as the host resolves it, and a destination as the sandbox does.
 */
#pragma once

#include "access/position.h"
#include "wrap/command-line.h"

enum mount_kind {
	MOUNT_BIND, /* of something that a view can serve, or of a socket or device */
	MOUNT_TMPFS,
	MOUNT_OTHER, /* what only bubblewrap can provide */
	MOUNT_MASK,  /* plan.h makes these from the other three */
	/* These are no mounts, but are made in one. */
	MADE_DIRECTORY,
	MADE_FILE,
	MADE_LINK,
	MADE_MODE,
};

struct mount {
	enum mount_kind kind;
	const struct argument *argument; /* NULL only for the root that bubblewrap starts with */
	char *path;
	char *source; /* of any bind that has a path on the host */
	enum file_type type;
	bool read_only;
	bool is_implied; /* a part of the bind that `argument` makes */
};

struct mounts {
	struct mount *items; /* the first is the root */
	size_t count;
};

#define _cleanup_mounts_ _cleanup_(mounts_clear)

/* `policy` is the tree of the policy given to `wrap`: a link of the host on the way to its grants is the sandbox's too.
 */
int mounts_build(const struct command_line *line, const struct machine *machine, const struct tree *policy,
		 struct mounts *ret, struct error *err);
void mounts_clear(struct mounts *mounts);

/* The deepest mount at or above `path` among the first `count` items, or NULL. */
const struct mount *mounts_find(const struct mounts *mounts, size_t count, const char *path);
bool mount_covers_anything(const struct mount *mount);
/* Whether it binds a path of the host at that same path. */
bool mount_is_at_itself(const struct mount *mount);
/* Where the host has `path`, which lies in `bind`. */
char *mount_host_path(const struct mount *bind, const char *path);

/* The absolute path of a bind's source. Returns 0 and NULL if it is an open file without one, or else a negative errno.
 */
int bind_find_source(const struct argument *bind, const struct machine *machine, char **ret_path);
/* Whether it lies in /proc, /sys or /dev, whose files a view cannot serve. */
bool path_is_kernels(const char *path);
