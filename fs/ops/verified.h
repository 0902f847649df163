/*
 * Serving the files of verified skills (access/verify.h). A read-only view gets no FUSE_OPEN, so it is the lookup that
 * hashes a file and refuses it. Its node then stands for the approved bytes, and not for a file of the host: it has
 * their size for good, and holds no descriptor to read from. Each byte that the kernel gets for it comes from memory
 * in which it was hashed. So the host can make a read fail, but cannot change what it returns.
 *
 * -EINPROGRESS means that the request has been parked.
 */
#pragma once

#include "ops/ops.h"

/* Like attributes_publish(), for FUSE_LOOKUP. It logs a refusal. */
int verified_publish(struct view *view, struct node *parent, const char *name, const struct decision *decision,
		     struct view_entry *entry, struct fuse_entry_param *ret);
/* The same for a listing of `dir_fd`. It leaves `ret` alone unless the file is quickly found to be approved. */
void verified_publish_listed(struct view *view, struct node *parent, int dir_fd, const char *name,
			     const struct decision *decision, struct view_entry *entry, struct fuse_entry_param *ret);
/* Answers FUSE_READ. */
void verified_read(fuse_req_t req, struct target *target, size_t size, uint64_t offset);
/* Opens whatever the host has at the node's path, without a look at its bytes. */
int verified_open_unchecked(struct view *view, const struct node *node, int flags);
/* The same as a descriptor that the node keeps, for locks. */
int verified_locking_fd(struct view *view, struct node *node);
