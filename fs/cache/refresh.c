#include "cache/refresh.h"

#include "base/text.h"
#include "cache/attributes.h"
#include "cache/notices.h"
#include "cache/watch.h"
#include "nodes/descriptors.h"
#include "nodes/locate.h"
#include "ops/listing.h"

#define SLICE 256
#define IDLE_POLL (250 * MILLISECOND)

void refresh_suspect(struct view *view, struct node *node, enum suspicion suspicion)
{
	if (!node->suspicion)
		queue_push(&view->suspects, node_id(&view->nodes, node));
	if (suspicion > node->suspicion)
		node->suspicion = (uint8_t)suspicion;
}

void refresh_everything(struct view *view, enum suspicion suspicion)
{
	refresh_suspect(view, node_at(&view->nodes, ROOT_NODE), suspicion);
}

void refresh_content(struct view *view, struct node *node, bool attributes_only)
{
	node->readable = false;
	if (node->type && !node->synthetic)
		notice_post(view, node, attributes_only ? NOTICE_ATTRIBUTES : NOTICE_CONTENT);
}

void refresh_event(struct view *view, struct node *node, bool attributes_only)
{
	if (descriptor_find(view, node, DESCRIPTOR_HANDLE) >= 0)
		view->changed_at = clock_now();
	if (node->unattended)
		return;
	/* Most such events are the session's own doing, and the kernel has had the attributes since. */
	if (attributes_are_all(view, node))
		refresh_suspect(view, node, SUSPECT_ITSELF);
	else
		refresh_content(view, node, attributes_only);
}

void refresh_listing(struct view *view, struct node *directory)
{
	listing_drop(view, directory);
	notice_post(view, directory, NOTICE_CONTENT);
}

static void suspect_children(struct view *view, struct node *directory, enum suspicion suspicion)
{
	node_foreach_child (child, &view->nodes, directory)
		refresh_suspect(view, child, suspicion > SUSPECT_MOVED ? suspicion : SUSPECT_MOVED);
}

void refresh_retire(struct view *view, struct node *node)
{
	node_detach(&view->nodes, node);
	watch_drop(view, node);
	suspect_children(view, node, SUSPECT_MOVED);
	/* Its cached pages stay, for those who have it open. Only its link count is news to them. */
	if (!node->synthetic && descriptor_any(view, node) >= 0)
		notice_post(view, node, NOTICE_ATTRIBUTES);
	if (!node->type)
		view_collect(view, node);
}

static void examine_directory(struct view *view, struct node *node, const struct view_entry *entry,
			      enum suspicion suspicion)
{
	struct host_stat stat = entry->stat;
	bool replaced;

	/* A made-up directory may have a real one behind it, which is watched for the grants inside. */
	if (entry->synthetic && (node->watch || node->inode)) {
		_cleanup_close_ int fd = locate_directory(view, node);

		if (fd < 0 || host_stat(fd, "", &stat) < 0)
			stat = (struct host_stat){0};
	}
	replaced = stat.st.st_mode ? !locate_is_same(node, &stat) : node->inode != 0;
	if (replaced || suspicion == SUSPECT_CHANGED)
		watch_drop(view, node);
	locate_remember(node, &stat);
	if (!replaced && suspicion == SUSPECT_ITSELF && node->synthetic == entry->synthetic)
		return;
	node->synthetic = (uint8_t)entry->synthetic;
	refresh_listing(view, node);
	suspect_children(view, node, suspicion);
}

/* The directory node stays, so that it is the same one again if the path comes back. */
static void lose_directory(struct view *view, struct node *node, enum suspicion suspicion)
{
	watch_drop(view, node);
	locate_remember(node, &(struct host_stat){0});
	refresh_listing(view, node);
	notice_post(view, node, NOTICE_ENTRY);
	suspect_children(view, node, suspicion);
}

/* For a name that the kernel does not cache, a notice only discards attributes on their way, and leaves an old size. */
static bool needs_notice(const struct node *node, enum suspicion suspicion)
{
	return !node->synthetic && !(node->unattended && suspicion == SUSPECT_ITSELF);
}

static void examine_attached(struct view *view, struct node *node, const struct decision *decision,
			     enum suspicion suspicion)
{
	struct node *parent = node_parent(&view->nodes, node);
	/* What the kernel has cached for long relies on this watch, which a new worker or directory does not have yet.
	 */
	bool watched = !parent || !decision_needs_host(decision) || watch_directory(view, parent, true);
	struct view_entry entry;

	locate_probe(view, parent ? parent : node, node_name(&view->nodes, node), decision, &entry);
	if (S_ISDIR(node->type) && (!parent || entry_type(&entry) == S_IFDIR)) {
		examine_directory(view, node, &entry, suspicion);
	} else if (S_ISDIR(node->type) && entry.error) {
		lose_directory(view, node, suspicion);
	} else if (!node->type && entry.error == -ENOENT && !entry_is_refusal(&entry) && watched) {
		return;
	} else if (!node->type || !attributes_match(node, decision, &entry)) {
		notice_post(view, node, NOTICE_ENTRY);
		refresh_retire(view, node);
	} else if (needs_notice(node, suspicion) &&
		   (suspicion == SUSPECT_CHANGED || !watched || node->signature != host_stat_hash(&entry.stat))) {
		refresh_content(view, node, false);
		/* The manifest's signature is its version, which a change ends. */
		node->signature = rule_is_uncached(decision->rule) ? 0 : host_stat_hash(&entry.stat);
	}
}

/* Returns whether the node's access has changed. Dropping its pages is what reaches descriptors that are open. */
static bool judge(struct view *view, struct node *node, struct decision *ret)
{
	locate_decide(view, node, ret);
	if (node->access == ret->access)
		return false;
	if (node->type)
		notice_post(view, node, NOTICE_CONTENT);
	shared_barrier();
	node->access = (uint8_t)ret->access;
	return true;
}

static void examine_next(struct view *view)
{
	struct node *node = node_get(&view->nodes, queue_pop(&view->suspects));
	enum suspicion suspicion;
	struct decision decision;

	if (!node)
		return;
	suspicion = node->suspicion;
	node->suspicion = 0;
	judge(view, node, &decision);
	if (node->attached) {
		examine_attached(view, node, &decision, suspicion);
	} else if (suspicion == SUSPECT_CHANGED) {
		suspect_children(view, node, suspicion);
	}
}

/* Whether the kernel may hold the file for long, although it must now ask each time. */
static bool has_become_uncached(struct view *view, const struct rules *old, const struct node *node,
				const struct decision *decision)
{
	struct decision before;

	if (!node->attached || !decision_is_uncached(decision))
		return false;
	decide_path(old->tree, locate_path(view, node, NULL), &before);
	return !decision_is_uncached(&before);
}

void refresh_rules(struct view *view, const struct spec *spec)
{
	_cleanup_rules_ struct rules *old = view->rules;
	struct decision decision;

	view->rules = watch_new_rules(view, spec);
	if (!old)
		return;
	node_foreach (node, &view->nodes) {
		/* Where a rule names the path, the view may make up something else although the access is the same. */
		if (judge(view, node, &decision) || decision.position || node->synthetic)
			refresh_suspect(view, node, SUSPECT_ITSELF);
		if (S_ISDIR(node->type))
			refresh_listing(view, node);
		else if (rule_is(decision.rule, RULE_PROJECTION))
			refresh_content(view, node, false);
		else if (has_become_uncached(view, old, node, &decision))
			notice_post(view, node, NOTICE_ENTRY | NOTICE_ATTRIBUTES);
	}
}

static bool apply_if_dirty(struct view *view)
{
	if (!view->rules_dirty)
		return false;
	refresh_rules(view, &view->rules->spec);
	return true;
}

bool refresh_catch_up(struct view *view)
{
	const struct position *manifest = view->rules->manifest_position;

	watch_drain(view);
	if (position_parent(manifest) && !position_children_watched(position_parent(manifest)) &&
	    rules_stale_at(view->rules, manifest))
		view->rules_dirty = true;
	return apply_if_dirty(view);
}

void refresh_poll(struct view *view)
{
	if (view->rules->all_watched || clock_now() - view->rules_checked < SHORT_TIMEOUT / 2)
		return;
	view->rules_dirty = view->rules_dirty || rules_stale(view->rules, true);
	view->rules_checked = clock_now();
	apply_if_dirty(view);
}

int64_t refresh_step(struct view *view)
{
	/* With no watch at all nothing is cached for long, and the next request is early enough. */
	bool must_poll = !view->rules->all_watched && view->watch_count;

	if (must_poll)
		refresh_poll(view);
	apply_if_dirty(view);
	for (unsigned i = 0; i < SLICE && queue_length(&view->suspects); i++)
		examine_next(view);
	if (queue_length(&view->suspects) || view->rules_dirty)
		return clock_now();
	return must_poll ? view->rules_checked + IDLE_POLL : 0;
}

uint64_t refresh_finish(struct view *view)
{
	while (queue_length(&view->suspects))
		examine_next(view);
	return notices_barrier(view);
}

/* Events miss writes through a mapping or another hard link, and new mounts; so this looks at everything. */
uint64_t refresh_sync(struct view *view)
{
	watch_drain(view);
	view->rules_dirty = view->rules_dirty || rules_stale(view->rules, false);
	apply_if_dirty(view);
	refresh_everything(view, SUSPECT_MOVED);
	return refresh_finish(view);
}
