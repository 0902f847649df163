#include "cache/suspects.h"

#include "base/alloc.h"
#include "cache/listing.h"
#include "cache/notices.h"
#include "nodes/queue.h"

/* Of the examinations that may wait for one device. */
#define EXAMINATION_LIMIT 2

struct suspects {
	struct queue queue;
	uint64_t descents;
	struct queue postponed; /* until a suspended task ends */
};

void suspects_attach(struct view *view)
{
	view->suspects = xcalloc(1, sizeof(*view->suspects));
}

void suspects_detach(struct view *view)
{
	queue_clear(&view->suspects->queue);
	queue_clear(&view->suspects->postponed);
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

bool suspects_may_examine(const struct view *view, const struct node *node)
{
	task_self.device = node_device(&view->nodes, node);
	return !tasks_suspended || (!node_is_changing(&view->nodes, node) &&
				    tasks_waiting_for(TASK_UPKEEP, task_self.device) < EXAMINATION_LIMIT);
}

struct node *suspects_pop(struct view *view)
{
	uint64_t id = queue_pop(&view->suspects->queue);
	struct node *node = node_get(&view->nodes, id);

	if (!node || suspects_may_examine(view, node))
		return node;
	queue_push(&view->suspects->postponed, id);
	return NULL;
}

size_t suspects_postponed(const struct view *view)
{
	return queue_length(&view->suspects->postponed);
}

void suspects_retry(struct view *view)
{
	/* Whoever waits for the suspects must wait for these too, and for those of the task that has ended. */
	view->suspects->descents++;
	while (suspects_postponed(view))
		queue_push(&view->suspects->queue, queue_pop(&view->suspects->postponed));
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
	/* Its pages are the approved ones whatever the host has now. The next open has to look it up and hash it. */
	if (node->synthetic == SYNTHETIC_VERIFIED) {
		node->verified_stat = 0;
		notice_post(view, node, node->attached ? NOTICE_ENTRY : NOTICE_ATTRIBUTES);
	}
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
