/* What the operations that make, remove and rename names have in common. */
#pragma once

#include "ops/ops.h"
#include "record/changes.h"

/* One name in one directory, which the session may change. */
struct change {
	struct target parent;
	const char *op, *name;
	struct decision decision;
	int dir_fd;
};

#define CHANGE_INIT                                                                                                    \
	{                                                                                                              \
		.dir_fd = -1                                                                                           \
	}
#define _cleanup_change_ _cleanup_(change_clear)

/* Decides the name with `decide`, before the host is asked anything, and then opens the directory. */
int change_begin(fuse_req_t req, fuse_ino_t parent, const char *name, const char *op,
		 int (*decide)(const struct decision *), struct change *ret);
/* The same for a name that is to be made. It first makes those parents that are synthetic and that the host lacks. */
int change_begin_create(fuse_req_t req, fuse_ino_t parent, const char *name, const char *op,
			int (*decide)(const struct decision *), struct change *ret);
/* For the hooks of the record. */
struct record_name change_name(const struct change *change);
/* Passes `verdict` on, and logs it if it is a refusal. */
int change_log_refusal(const struct change *change, int verdict);
/* Passes on the result of the change's system call, which is a negative errno if it failed. */
int change_result(const struct change *change, int result);
/* Passes on the result of removing or replacing `node`, and logs an ENOTEMPTY that its listing does not explain. */
int change_log_not_empty(const struct change *change, struct node *node, int result);
/* The change raises an inotify event, of which the kernel needs no notice. */
void change_expect_event(const struct change *change);
/* Publishes what is at the name now. */
int change_publish(const struct change *change, struct fuse_entry_param *ret);
/* For a directory that is about to be removed, and may still be open: holds it, for fstat(). */
void change_hold_directory(const struct change *change, struct node *node);
void change_clear(struct change *change);

/* Opens the node's file in order to change it. Unlike locate_file(), it does not follow a file that the host has moved.
 */
int change_open_file(struct view *view, struct node *node, int flags, struct host_stat *ret_stat);
