/* The mounts of this namespace, from /proc/self/mountinfo. Nothing here touches a mounted filesystem. */
#pragma once

#include "base/buffer.h"
#include "base/cleanup.h"

#define _cleanup_mount_table_ _cleanup_(mount_table_clear)

struct mount_entry {
	const char *device; /* "MAJOR:MINOR" */
	const char *root;   /* the directory of that filesystem that is mounted */
	const char *point;
	bool is_reserved; /* a view or a kernel pseudo-filesystem, which no view serves */
};

struct mount_table {
	struct buffer text; /* the entries point into it */
	struct mount_entry *entries;
	size_t count;
};

int mount_table_read(struct mount_table *ret);
void mount_table_clear(struct mount_table *table);
/* Adds each path at which a mount may show the directory `path`, which has no link in it. */
void mount_table_find_paths(const struct mount_table *table, const char *path, struct strings *out);
