#include "channel/suspension.h"

#include "base/alloc.h"
#include "cache/lifetime.h"
#include "cache/listing.h"
#include "cache/suspects.h"
#include "cache/watch.h"
#include "nodes/locate.h"
#include "nodes/queue.h"

struct suspension {
	struct hold {
		struct node *node;
		uint64_t place;
		bool attached, on_path, changing;
	} * holds;
	size_t count;
	struct rules *rules;
	struct locator *locator;
	uid_t caller_uid;
	gid_t caller_gid;
	int64_t events_read;
};

/* What the suspensions of this thread's task leave for its end. */
struct remains {
	struct rules **rules;
	size_t rules_count;
	struct queue released; /* nodes that nothing else may hold */
	bool missed_events;
};

static _Thread_local struct remains remains;

static void hold(struct suspension *suspension, struct node *node, bool on_path, bool changing)
{
	suspension->holds = array_grow(suspension->holds, suspension->count, sizeof(*suspension->holds));
	suspension->holds[suspension->count++] = (struct hold){node, node->place, node->attached, on_path, changing};
	node->holds++;
	node->changes += changing;
}

static void hold_nodes(struct view *view, const struct task *task, struct suspension *suspension)
{
	const struct node *last_parent = NULL;

	for (const struct use *use = task->uses; use < task->uses + task->use_count; use++) {
		struct node *node = use->kind == USE_DESCRIPTOR ? NULL : node_get(&view->nodes, use->id), *parent;

		if (!node)
			continue;
		hold(suspension, node, use->kind == USE_PATH, use->kind == USE_NAME && task->changes_names);
		parent = node_parent(&view->nodes, node);
		if (use->kind != USE_PATH || parent == last_parent)
			continue;
		for (last_parent = parent; parent; parent = node_parent(&view->nodes, parent))
			hold(suspension, parent, true, false);
	}
}

struct suspension *suspension_begin(struct view *view, struct task *task)
{
	struct suspension *suspension = xcalloc(1, sizeof(*suspension));

	*suspension = (struct suspension){.rules = rules_hold(view->rules),
					  .locator = view->locator,
					  .caller_uid = view->host.caller_uid,
					  .caller_gid = view->host.caller_gid,
					  .events_read = watch_events_read(view)};
	hold_nodes(view, task, suspension);
	locate_attach(view);
	if (task->stale) {
		view->git_memo = (struct git_memo){0};
		listing_drop(view, NULL);
	}
	task->waits++;
	view->suspensions++;
	task->next = tasks_suspended;
	tasks_suspended = task;
	view->shared->suspended++;
	return suspension;
}

/* Returns whether a path that the task went by has changed, or is about to. */
static bool release_nodes(struct view *view, const struct suspension *suspension)
{
	const struct hold *end = suspension->holds + suspension->count;
	bool moved = false;

	for (const struct hold *hold = suspension->holds; hold < end; hold++) {
		hold->node->holds--;
		hold->node->changes -= hold->changing;
		if (!hold->node->lookups)
			queue_push(&remains.released, node_id(&view->nodes, hold->node));
	}
	for (const struct hold *hold = suspension->holds; hold < end; hold++)
		moved = moved || (hold->on_path && (hold->node->place != hold->place ||
						    hold->node->attached != hold->attached || hold->node->changes));
	return moved;
}

void suspension_end(struct view *view, struct suspension *suspension)
{
	struct task **link = &tasks_suspended;

	while (*link != &task_self)
		link = &(*link)->next;
	*link = task_self.next;
	view->shared->suspended--;
	if (release_nodes(view, suspension) || view->rules != suspension->rules)
		task_self.stale++;
	remains.missed_events = remains.missed_events || watch_events_read(view) != suspension->events_read;
	remains.rules = array_grow(remains.rules, remains.rules_count, sizeof(struct rules *));
	remains.rules[remains.rules_count++] = suspension->rules;
	locate_detach(view);
	view->locator = suspension->locator;
	locate_forget_decisions(view);
	view->host.caller_uid = suspension->caller_uid;
	view->host.caller_gid = suspension->caller_gid;
	free(suspension->holds);
	free(suspension);
}

/* An event that was handled in the meantime may be newer than what the task saw, and has told the kernel since. */
static void suspect_again(struct view *view, struct node *node)
{
	const struct node *parent = node_parent(&view->nodes, node);

	node->readable = false;
	node->own_events = 0;
	if (S_ISDIR(node->type) && (task_self.stale || node->watch > 0))
		invalidate_listing(view, node);
	if (task_self.stale || (parent && parent->watch > 0))
		suspect_node(view, node, SUSPECT_ITSELF);
}

void suspension_settle(struct view *view)
{
	struct node *node;

	for (size_t i = 0; (task_self.stale || remains.missed_events) && i < task_self.use_count; i++)
		if (task_self.uses[i].kind != USE_DESCRIPTOR && (node = node_get(&view->nodes, task_self.uses[i].id)))
			suspect_again(view, node);
	if (task_self.stale)
		view->git_memo = (struct git_memo){0};
	while (queue_length(&remains.released))
		if ((node = node_get(&view->nodes, queue_pop(&remains.released))))
			node_forget(view, node, 0);
	while (remains.rules_count)
		rules_free(remains.rules[--remains.rules_count]);
	free(remains.rules);
	queue_clear(&remains.released);
	remains = (struct remains){0};
	locate_forget_decisions(view);
	nodes_release_names(&view->nodes);
	suspects_retry(view);
}
