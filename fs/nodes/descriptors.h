/*
 * The descriptors that a worker holds for nodes, within a budget. Cached ones make room for the others; when only the
 * session's own open files and locks are left, it gets EMFILE. The rest of the process's limit is never touched, so
 * the server can always answer.
 */
#pragma once

#include "nodes/view.h"

void descriptors_attach(struct view *view);
/* Leaves them open, for the next worker. */
void descriptors_detach(struct view *view);
/* How many are open for the session's files and locks. */
int descriptors_held(const struct view *view);
/* Whether another file may be opened for the session. */
bool descriptors_have_room(const struct view *view);

/* Takes over `fd`, and returns it. A negative one passes through. */
int descriptor_add(struct view *view, struct node *node, int fd, const struct descriptor *model);
/* close() can wait, and a suspended task may be using `fd`. So unless it holds locks, it stays open for now. */
void descriptor_close(struct view *view, int fd);
/* For a handle that the kernel never learnt of: closes it, unless it becomes DESCRIPTOR_CREATED. */
void descriptor_abandon(struct view *view, int fd);
void descriptors_close_all(struct view *view, struct node *node);
/* Between tasks: one of those that the caller is to close now, or -1. */
int descriptors_take_closed(struct view *view, uint64_t *ret_device);

/* These return -1 for none. */
int descriptor_find(const struct view *view, const struct node *node, enum descriptor_kind kind);
/* One that refers to the node's own file. */
int descriptor_any(const struct view *view, const struct node *node);
/* The handle that the kernel's `fh` names. */
int descriptor_of_handle(const struct view *view, uint64_t fh);

/* A file that was opened without a handle has the descriptor number 0, which is never one of ours. */
static inline uint64_t handle_pack(uint32_t serial, int fd)
{
	return (uint64_t)serial << 32 | (uint32_t)fd;
}

static inline uint32_t handle_serial(uint64_t fh)
{
	return (uint32_t)(fh >> 32);
}

/* The body may close `fd`. */
#define descriptor_foreach(fd, view, node)                                                                             \
	for (int(fd) = (node)->first_descriptor, fd##_next;                                                            \
	     (fd) && (fd##_next = (view)->shared->descriptors[fd].next, true); (fd) = fd##_next)
