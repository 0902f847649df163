#include "cache/lifetime.h"

#include "base/alloc.h"
#include "cache/listing.h"
#include "cache/notices.h"
#include "cache/replaced.h"
#include "cache/suspects.h"
#include "cache/watch.h"
#include "nodes/descriptors.h"
#include "nodes/locate.h"

#define MISSING_NAME_LIMIT 32768
#define EVICTION_BATCH 4096

struct eviction {
	uint32_t hand; /* the index of the node that was considered last */
	int64_t last_run;
};

void eviction_attach(struct view *view)
{
	view->eviction = xcalloc(1, sizeof(*view->eviction));
}

void eviction_detach(struct view *view)
{
	free(TAKE(view->eviction));
}

static bool is_held(const struct view *view, const struct node *node)
{
	if (node->holds)
		return true;
	/* A negative dentry holds no reference. It lasts until NOTIFY_INVAL_ENTRY, or FUSE_FORGET of its parent. */
	if (!node->type)
		return node->attached || node->notices;
	return node->lookups || node->first_child || descriptor_find(view, node, DESCRIPTOR_HANDLE) >= 0;
}

void node_collect(struct view *view, struct node *node)
{
	for (struct node *parent; (parent = node_parent(&view->nodes, node)) && !is_held(view, node); node = parent) {
		descriptors_close_all(view, node);
		watch_drop(view, node);
		listing_drop(view, node);
		node_remove(&view->nodes, node);
	}
}

void node_forget(struct view *view, struct node *node, uint64_t count)
{
	node->lookups -= count < node->lookups ? count : node->lookups;
	for (struct node *child = node_at(&view->nodes, node->first_child), *next; !node->lookups && child;
	     child = next) {
		next = node_at(&view->nodes, child->next_sibling);
		if (!child->type && !child->holds)
			node_remove(&view->nodes, child);
	}
	node_collect(view, node);
}

void node_retire(struct view *view, struct node *node)
{
	if (!node->removed)
		replaced_note(view, node);
	node_detach(&view->nodes, node);
	watch_drop(view, node);
	suspect_children(view, node, SUSPECT_SUBTREE);
	/* Its cached pages stay, for those who have it open. Only its link count is news to them. */
	if (!node->synthetic && descriptor_any(view, node) >= 0)
		notice_post(view, node, NOTICE_ATTRIBUTES);
	if (!node->type)
		node_collect(view, node);
}

static bool is_evictable(struct view *view, const struct node *node, unsigned fill)
{
	struct decision decision;

	if (!node->live || !node->attached || node->first_child || node->notices)
		return false;
	if (!node->type || fill < NODES_FILL_EVICT_FILES)
		return !node->type;
	if (!S_ISDIR(node->type))
		return descriptor_find(view, node, DESCRIPTOR_HANDLE) < 0 &&
		       (node->synthetic == SYNTHETIC_NONE || node->synthetic == SYNTHETIC_VERIFIED);
	/* Dropping a directory detaches what is mounted on it and upsets getcwd() there, so those go last. */
	locate_decide(view, node, &decision);
	return fill >= NODES_FILL_EVICT_DIRECTORIES && !decision.position;
}

/* The kernel forgets only under memory pressure, so a table that fills up has to ask. */
void eviction_step(struct view *view)
{
	unsigned fill = nodes_fill(&view->nodes);

	if ((fill < NODES_FILL_EVICT_FILES && view->nodes.missing < MISSING_NAME_LIMIT) ||
	    notices_pending(view) > EVICTION_BATCH)
		return;
	/* A session that holds all of the table must not be able to keep this thread busy with it. */
	if (clock_now() - view->eviction->last_run < 5 * MILLISECOND)
		return;
	view->eviction->last_run = clock_now();
	for (unsigned i = 0; i < EVICTION_BATCH; i++) {
		struct node *node;

		view->eviction->hand = view->eviction->hand % (view->shared->node_count - 1) + 1;
		node = node_at(&view->nodes, view->eviction->hand);
		if (!is_evictable(view, node, fill))
			continue;
		if (!node->type)
			node_detach(&view->nodes, node);
		notice_post(view, node, NOTICE_ENTRY);
	}
}
