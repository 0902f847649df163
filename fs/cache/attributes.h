/* What the kernel is told about a node, and for how long it may believe it. */
#pragma once

#include <fuse_lowlevel.h>

#include "nodes/view.h"

/* Fills `ret`, and returns its timeout. `stat` is the host's, or a snapshot's. */
double attributes_present(struct view *view, struct node *node, const struct decision *decision,
			  const struct host_stat *stat, struct stat *ret);
uint64_t attributes_inode(const struct view *view, const struct host_stat *stat);

/*
 * Gives the node for an entry that exists, with one more reference for the kernel, and fills in the reply. The parent
 * must have been watched before the entry was probed. NULL when the table is full.
 */
struct node *attributes_publish(struct view *view, struct node *parent, const char *name,
				const struct decision *decision, const struct view_entry *entry,
				struct fuse_entry_param *ret);
/* Lets the kernel cache that a name is missing. Returns false where it must not. */
bool attributes_publish_missing(struct view *view, struct node *parent, const char *name,
				const struct decision *decision, struct fuse_entry_param *ret);
