/* The FUSE operations. Each decodes its request, asks the policy, acts, and replies exactly once. */
#pragma once

#include <fuse_lowlevel.h>

#include "nodes/view.h"

/* Each op-*.c adds its own to the table. */
void ops_add_lookup(struct fuse_lowlevel_ops *ops);
void ops_add_read(struct fuse_lowlevel_ops *ops);
void ops_add_list(struct fuse_lowlevel_ops *ops);
void ops_add_xattr(struct fuse_lowlevel_ops *ops);
void ops_add_open(struct fuse_lowlevel_ops *ops);
void ops_add_write(struct fuse_lowlevel_ops *ops);
void ops_add_flush(struct fuse_lowlevel_ops *ops);
void ops_add_names(struct fuse_lowlevel_ops *ops);
void ops_add_rename(struct fuse_lowlevel_ops *ops);
void ops_add_lock(struct fuse_lowlevel_ops *ops);

/* A node that a request names, with the decision on it under the rules of this moment. */
struct target {
	struct view *view;
	struct node *node;
	struct decision decision;
};

/*
 * Fails, and logs the refusal, unless the session has at least `needed` on the node. Every operation on a node starts
 * here, so a descriptor that was opened under an earlier policy is checked like a new one.
 */
int ops_target(fuse_req_t req, fuse_ino_t id, const char *op, enum need needed, struct target *ret);
/* Logs a refusal at a node, or at `name` inside it. Returns `error`. */
int ops_refuse(struct view *view, const char *op, const struct node *node, const char *name, int error,
	       enum reason reason, const struct rule *rule);
/* Passes `result` on, and logs it if it is the host's refusal. */
int ops_host_result(const struct target *target, const char *op, const char *name, int result);

/* Gives the node's reference back if the kernel has stopped waiting for it. */
void ops_reply_entry(fuse_req_t req, struct view *view, const struct fuse_entry_param *entry);
void ops_reply_attributes(fuse_req_t req, struct target *target);

static inline void ops_reply(fuse_req_t req, int result)
{
	fuse_reply_err(req, result < 0 ? -result : 0);
}
