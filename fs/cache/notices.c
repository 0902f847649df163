#include "cache/notices.h"

#include "base/alloc.h"
#include "nodes/queue.h"

#include <linux/fuse.h>
#include <stdio.h>
#include <string.h>

/* In the queue, a barrier has its number in the high 32 bits, and this bit, which no node's index reaches. */
#define BARRIER_FLAG ((uint64_t)1 << 31)

struct notices {
	struct queue queue; /* the nodes that have notices, and barriers */
};

void notices_attach(struct view *view)
{
	view->notices = xcalloc(1, sizeof(*view->notices));
	node_foreach (node, &view->nodes)
		if (node->notices)
			queue_push(&view->notices->queue, node_id(&view->nodes, node));
}

void notices_detach(struct view *view)
{
	queue_clear(&view->notices->queue);
	free(TAKE(view->notices));
}

size_t notices_pending(const struct view *view)
{
	return queue_length(&view->notices->queue);
}

void notice_post(struct view *view, struct node *node, unsigned what)
{
	if (!node->notices)
		queue_push(&view->notices->queue, node_id(&view->nodes, node));
	node->notices |= (uint8_t)what;
	node->notice_since_lock = true;
	/* The kernel also drops a listing when the directory's time moves, even one that is on its way to it now. */
	if (S_ISDIR(node->type) && (what & NOTICE_CONTENT))
		node->listing_changes++;
}

void notice_attributes_now(const struct view *view, const struct node *node)
{
	struct {
		struct fuse_out_header header;
		struct fuse_notify_inval_inode_out body;
	} message = {{sizeof(message), FUSE_NOTIFY_INVAL_INODE}, {node_id(&view->nodes, node), .off = -1}};

	/* It fails only if the kernel has no such inode, and so no attributes of it. */
	if (write(view->shared->fuse_fd, &message, sizeof(message)) < 0)
		return;
}

uint64_t notices_barrier(struct view *view)
{
	uint64_t barrier = ++view->shared->barriers;

	queue_push(&view->notices->queue, barrier << 32 | BARRIER_FLAG);
	return barrier;
}

static void describe(struct view *view, uint64_t id, struct notice *ret)
{
	const struct node *node = node_get(&view->nodes, id), *parent = node ? node_parent(&view->nodes, node) : NULL;

	*ret = (struct notice){.barrier = id & BARRIER_FLAG ? id >> 32 : 0};
	if (!node)
		return;
	ret->node = id;
	ret->parent = parent ? node_id(&view->nodes, parent) : 0;
	ret->what = node->notices;
	snprintf(ret->name, sizeof(ret->name), "%s", node_name(&view->nodes, node));
}

void notices_send(struct view *view)
{
	/* A write of up to PIPE_BUF bytes is whole or nothing. */
	struct notice batch[PIPE_BUF / sizeof(struct notice)];

	while (notices_pending(view)) {
		size_t count = notices_pending(view) < COUNT_OF(batch) ? notices_pending(view) : COUNT_OF(batch);

		for (size_t i = 0; i < count; i++)
			describe(view, queue_peek(&view->notices->queue, i), &batch[i]);
		if (write(view->shared->notice_fds[1], batch, count * sizeof(*batch)) < 0)
			return;
		while (count--) {
			struct node *node = node_get(&view->nodes, queue_pop(&view->notices->queue));

			if (!node)
				continue;
			node->notices = 0;
			/* Only its notice kept a missing name that has been detached. */
			if (!node->type && !node->attached && !node->holds)
				node_remove(&view->nodes, node);
		}
	}
}
