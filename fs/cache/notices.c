#include "cache/notices.h"

#include <linux/fuse.h>
#include <stdio.h>
#include <string.h>

/* In the queue, a barrier is its number shifted to where no node's id has an index. */
#define BARRIER_FLAG ((uint64_t)1 << 31)

void notices_attach(struct view *view)
{
	node_foreach (node, &view->nodes)
		if (node->notices)
			queue_push(&view->notices, node_id(&view->nodes, node));
}

void notice_post(struct view *view, struct node *node, unsigned what)
{
	if (!node->notices)
		queue_push(&view->notices, node_id(&view->nodes, node));
	node->notices |= (uint8_t)what;
	node->noticed = true;
	/* The kernel also drops a listing when the directory's time moves, even one that is on its way to it now. */
	if (S_ISDIR(node->type) && (what & NOTICE_CONTENT))
		node->signature++;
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

	queue_push(&view->notices, barrier << 32 | BARRIER_FLAG);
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

	while (queue_length(&view->notices)) {
		size_t count =
			queue_length(&view->notices) < COUNT_OF(batch) ? queue_length(&view->notices) : COUNT_OF(batch);

		for (size_t i = 0; i < count; i++)
			describe(view, queue_peek(&view->notices, i), &batch[i]);
		if (write(view->shared->notice_fds[1], batch, count * sizeof(*batch)) < 0)
			return;
		while (count--) {
			struct node *node = node_get(&view->nodes, queue_pop(&view->notices));

			if (!node)
				continue;
			node->notices = 0;
			if (!node->type)
				view_collect(view, node);
		}
	}
}
