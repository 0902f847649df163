/*
 * Whether an open file uses passthrough or the view's page cache. The kernel wants all open files of an inode to be of
 * one kind, with one backing file, so the kind changes only while none is open.
 */
#pragma once

#include "ops/ops.h"

/* For the reply to OPEN or CREATE. `fd` is the node's new handle, and `stat` is from when it was opened. */
void io_mode_choose(struct target *target, int fd, const struct host_stat *stat, struct fuse_file_info *file);
/* Call it after one of the node's handles is closed. */
void io_mode_release(struct view *view, struct node *node);
