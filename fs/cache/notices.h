/*
 * Notices: FUSE_NOTIFY_INVAL_INODE and FUSE_NOTIFY_INVAL_ENTRY, which make the kernel drop what it has cached.
 *
 * Such a message can wait for a lock that a process holds while it waits for the worker. So the worker never sends one
 * itself: it marks the node, where the mark survives a crash, and passes it down a pipe to a thread of the keeper.
 */
#pragma once

#include "nodes/view.h"

struct notice {
	uint64_t node, parent;
	uint64_t barrier; /* if not 0, this is no notice: it is acknowledged once all before it are delivered */
	uint64_t slot;    /* with NOTICE_STORE: the prefetch buffer that holds the file */
	uint32_t length;
	uint32_t what;
	char name[NAME_MAX + 1];
};

void notices_attach(struct view *view);
void notices_detach(struct view *view);
size_t notices_pending(const struct view *view);
/* `what` is a set of NOTICE_ flags. */
void notice_post(struct view *view, struct node *node, unsigned what);
/* Dropping attributes alone takes no lock, so that much can be done before a reply. */
void notice_attributes_now(const struct view *view, const struct node *node);
/* Passes on as many as the pipe takes. */
void notices_send(struct view *view);
/* Returns a number that shared->acknowledged reaches once the kernel has had every notice posted so far. */
uint64_t notices_barrier(struct view *view);
