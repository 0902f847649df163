#include "cache/suspects.h"

#include "base/alloc.h"
#include "cache/listing.h"
#include "cache/notices.h"
#include "nodes/queue.h"

struct suspects {
	struct queue queue;
	uint64_t descents;
};

void suspects_attach(struct view *view)
{
	view->suspects = xcalloc(1, sizeof(*view->suspects));
}

void suspects_detach(struct view *view)
{
	queue_clear(&view->suspects->queue);
	free(TAKE(view->suspects));
}

size_t suspects_pending(const struct view *view)
{
	return queue_length(&view->suspects->queue);
}

uint64_t suspects_popped(const struct view *view)
{
	return view->suspects->queue.popped;
}

uint64_t suspects_descents(const struct view *view)
{
	return view->suspects->descents;
}

struct node *suspects_pop(struct view *view)
{
	return node_get(&view->nodes, queue_pop(&view->suspects->queue));
}

void suspect_node(struct view *view, struct node *node, enum suspicion suspicion)
{
	if (!node->suspicion)
		queue_push(&view->suspects->queue, node_id(&view->nodes, node));
	if (suspicion > node->suspicion)
		node->suspicion = (uint8_t)suspicion;
}

void suspect_all(struct view *view, enum suspicion suspicion)
{
	suspect_node(view, node_at(&view->nodes, ROOT_NODE), suspicion);
}

void suspect_children(struct view *view, struct node *directory, enum suspicion suspicion)
{
	view->suspects->descents += directory->first_child != 0;
	node_foreach_child (child, &view->nodes, directory)
		suspect_node(view, child, suspicion > SUSPECT_SUBTREE ? suspicion : SUSPECT_SUBTREE);
}

void invalidate_content(struct view *view, struct node *node, bool attributes_only)
{
	node->readable = false;
	if (node->type && !node->synthetic)
		notice_post(view, node, attributes_only ? NOTICE_ATTRIBUTES : NOTICE_CONTENT);
}

void invalidate_listing(struct view *view, struct node *directory)
{
	listing_drop(view, directory);
	notice_post(view, directory, NOTICE_CONTENT);
}

bool node_caches_only_attributes(const struct view *view, const struct node *node)
{
	return view->writable && S_ISREG(node->type) && node->access == ACCESS_WRITE && !node->opened_cached;
}
