#include "cache/refresh.h"

#include "base/alloc.h"
#include "cache/lifetime.h"
#include "cache/listing.h"
#include "cache/notices.h"
#include "cache/watch.h"
#include "nodes/locate.h"

/* How long work on the nodes may keep requests waiting, and how many nodes pass between looks at the clock. */
#define SLICE MILLISECOND
#define BATCH 32
#define IDLE_POLL (250 * MILLISECOND)

/* The pass that takes new rules to every node. */
struct sweep {
	uint32_t next;  /* the index of a node, or 0 when there is no pass */
	bool restarted; /* some nodes have missed a set of rules, so what they remember of their access proves nothing
			 */
};

void refresh_attach(struct view *view)
{
	view->sweep = xcalloc(1, sizeof(*view->sweep));
}

void refresh_detach(struct view *view)
{
	free(TAKE(view->sweep));
}

static void examine_directory(struct view *view, struct node *node, const struct view_entry *entry,
			      enum suspicion suspicion)
{
	struct host_stat stat = entry->stat;
	bool replaced;

	/* A synthetic directory may have a real one behind it, which is watched for the grants inside. */
	if (entry->synthetic && (node->watch || node->inode)) {
		_cleanup_close_ int fd = locate_directory(view, node);

		if (fd < 0 || host_stat(fd, "", &stat) < 0)
			stat = (struct host_stat){0};
	}
	replaced = stat.st.st_mode ? !node_has_identity(node, &stat) : node->inode != 0;
	if (replaced || suspicion == SUSPECT_EVENTS_LOST)
		watch_drop(view, node);
	node_set_identity(node, &stat);
	if (!replaced && suspicion == SUSPECT_ITSELF && node->synthetic == entry->synthetic)
		return;
	node->synthetic = (uint8_t)entry->synthetic;
	invalidate_listing(view, node);
	suspect_children(view, node, suspicion);
}

/* The directory node stays, so that it is the same one again if the path comes back. */
static void mark_directory_gone(struct view *view, struct node *node, enum suspicion suspicion)
{
	watch_drop(view, node);
	node_set_identity(node, &(struct host_stat){0});
	invalidate_listing(view, node);
	notice_post(view, node, NOTICE_ENTRY);
	suspect_children(view, node, suspicion);
}

/* For a name that the kernel does not cache, a notice only discards a GETATTR reply in flight, and leaves an old size.
 */
static bool needs_notice(const struct node *node, enum suspicion suspicion)
{
	return !node->synthetic && !(node->never_cached && suspicion == SUSPECT_ITSELF);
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
	if (task_self.stale) {
		suspect_node(view, node, suspicion);
	} else if (S_ISDIR(node->type) && (!parent || entry_type(&entry) == S_IFDIR)) {
		examine_directory(view, node, &entry, suspicion);
	} else if (S_ISDIR(node->type) && entry.error) {
		mark_directory_gone(view, node, suspicion);
	} else if (!node->type && entry.error == -ENOENT && !entry_is_refusal(&entry) && watched) {
		return;
	} else if (!node->type || !node_matches_entry(node, decision, &entry)) {
		notice_post(view, node, NOTICE_ENTRY);
		node_retire(view, node);
	} else if (node->synthetic == SYNTHETIC_VERIFIED) {
		/* A write through a mapping can leave the times as they were, and `sync` has to find that too. */
		if (suspicion != SUSPECT_ITSELF || !watched || node->verified_stat != host_stat_hash(&entry.stat))
			invalidate_content(view, node, false);
	} else if (needs_notice(node, suspicion) &&
		   (suspicion == SUSPECT_EVENTS_LOST || !watched || node->stat_hash != host_stat_hash(&entry.stat))) {
		invalidate_content(view, node, false);
		/* For the manifest this is its content_version, which a change ends. */
		node->stat_hash = rule_is_uncached(decision->rule) ? 0 : host_stat_hash(&entry.stat);
	}
}

/* Returns whether the node's access has changed. Dropping its pages is what reaches descriptors that are open. */
static bool update_access(struct view *view, struct node *node, struct decision *ret)
{
	enum access access;

	locate_decide(view, node, ret);
	access = node_is_outdated(node, ret) ? ACCESS_REFUSED : ret->access;
	if (node->access == access)
		return false;
	if (node->type)
		notice_post(view, node, NOTICE_CONTENT);
	shared_barrier();
	node->access = (uint8_t)access;
	return true;
}

static void examine_next(struct view *view)
{
	struct node *node = suspects_pop(view);
	enum suspicion suspicion;
	struct decision decision;

	if (!node)
		return;
	suspicion = node->suspicion;
	node->suspicion = 0;
	update_access(view, node, &decision);
	if (node->attached) {
		examine_attached(view, node, &decision, suspicion);
	} else if (suspicion == SUSPECT_EVENTS_LOST) {
		suspect_children(view, node, suspicion);
	}
}

static void sweep_node(struct view *view, struct node *node)
{
	struct decision decision;

	/* Where a rule names the path, the view may synthesize something else although the access is the same. */
	if (update_access(view, node, &decision) || decision.position || node->synthetic)
		suspect_node(view, node, SUSPECT_ITSELF);
	if (S_ISDIR(node->type))
		invalidate_listing(view, node);
	else if (rule_is(decision.rule, RULE_PROJECTION) || (view->sweep->restarted && !decision_may_read(&decision)) ||
		 (decision.verified && S_ISLNK(node->type)))
		invalidate_content(view, node, false);
	else if (node->attached && decision_is_uncached(&decision) && !node->published_uncached)
		notice_post(view, node, NOTICE_ENTRY | NOTICE_ATTRIBUTES);
}

/* Drops all that could be out of date, and leaves the rest to an examination. */
static void sweep_without_host(struct view *view, struct node *node)
{
	struct decision decision;

	decide_path(view->rules->tree, locate_path(view, node, NULL), &decision);
	if (S_ISDIR(node->type))
		invalidate_listing(view, node);
	else if (node->type)
		notice_post(view, node, NOTICE_CONTENT);
	shared_barrier();
	if (decision.access != ACCESS_UNKNOWN)
		node->access = (uint8_t)decision.access;
	suspect_node(view, node, SUSPECT_ITSELF);
}

/* A file that has lost its grant may now depend on what the host has, and the revocation must not wait to hear that. */
static void revoke_by_rules(struct view *view, struct node *node)
{
	struct decision decision;

	if (!S_ISREG(node->type) || node->is_private || !access_meets(node->access, NEED_READ) ||
	    !policy_shows_existence(view->rules->spec.policy))
		return;
	decide_path(view->rules->tree, locate_path(view, node, NULL), &decision);
	if (decision_may_read(&decision))
		return;
	notice_post(view, node, NOTICE_CONTENT);
	shared_barrier();
	node->access = ACCESS_REFUSED;
	suspect_node(view, node, SUSPECT_ITSELF);
}

static void sweep_next(struct view *view)
{
	struct sweep *sweep = view->sweep;
	struct node *node = node_at(&view->nodes, sweep->next++);

	if (node->live) {
		revoke_by_rules(view, node);
		(suspects_may_examine(view, node) ? sweep_node : sweep_without_host)(view, node);
	}
	if (sweep->next >= view->shared->node_count)
		*sweep = (struct sweep){0};
}

/* Returns whether there was anything to do. */
static bool run_slice(struct view *view)
{
	int64_t end = clock_now() + SLICE;
	unsigned done = 0;

	while ((view->sweep->next || suspects_pending(view)) && (++done % BATCH || clock_now() < end) &&
	       !task_self.waits) {
		/* In turns, so that a long pass does not hold up the host's changes. */
		if (view->sweep->next)
			sweep_next(view);
		if (suspects_pending(view) && !task_self.waits)
			examine_next(view);
	}
	return done;
}

/* In a request that is cancelled every host call fails, and rules made from that would miss links. */
static struct rules *make_rules(struct view *view, const struct spec *spec)
{
	WITH_PATIENCE(PATIENCE_LONG);
	bool committed = task_self.committed;
	struct rules *made;

	task_self.committed = true;
	made = watch_new_rules(view, spec);
	task_self.committed = committed;
	return made;
}

void refresh_rules(struct view *view, const struct spec *spec)
{
	struct rules *made = make_rules(view, spec);
	_cleanup_rules_ struct rules *old = made ? view->rules : NULL;

	view->rules = made ? made : view->rules;
	locate_forget_decisions(view);
	if (!old)
		return;
	listing_drop(view, NULL);
	view->sweep->restarted = view->sweep->next;
	view->sweep->next = ROOT_NODE;
}

static bool apply_if_dirty(struct view *view)
{
	if (!watch_rules_dirty(view))
		return false;
	refresh_rules(view, &view->rules->spec);
	return true;
}

bool refresh_catch_up(struct view *view)
{
	watch_drain(view);
	watch_check_manifest(view);
	return apply_if_dirty(view);
}

void refresh_poll(struct view *view)
{
	if (view->rules->all_watched || clock_now() - watch_rules_checked(view) < SHORT_TIMEOUT / 2)
		return;
	watch_check_rules(view, true);
	apply_if_dirty(view);
}

int64_t refresh_step(struct view *view)
{
	/* With no watch at all nothing is cached for long, and the next request is early enough. */
	bool must_poll = !view->rules->all_watched && watch_count(view);

	if (must_poll)
		refresh_poll(view);
	apply_if_dirty(view);
	/* Once more after the last slice too, for whoever waits in refresh_has_settled(). */
	if (run_slice(view) || watch_rules_dirty(view))
		return clock_now();
	return must_poll ? watch_rules_checked(view) + IDLE_POLL : 0;
}

bool refresh_has_settled(struct view *view, struct settling *settling)
{
	if (view->sweep->next || watch_making_rules(view))
		return false;
	/* The host may add suspects for ever. Only those count that were there at the start, and what lies beneath
	 * them. */
	if (!settling->begun ||
	    (suspects_popped(view) >= settling->last && suspects_descents(view) != settling->descents))
		*settling = (struct settling){true, suspects_popped(view) + suspects_pending(view),
					      suspects_descents(view)};
	return suspects_popped(view) >= settling->last;
}

bool refresh_waits_for_host(const struct view *view)
{
	for (const struct task *task = tasks_suspended; task; task = task->next)
		if (task->kind == TASK_UPKEEP)
			return true;
	return suspects_postponed(view);
}

/* Events miss writes through a mapping or another hard link, and new mounts; so this looks at everything. */
void refresh_sync(struct view *view)
{
	locate_end_shortcut(view);
	watch_drain(view);
	watch_check_rules(view, false);
	apply_if_dirty(view);
	suspect_all(view, SUSPECT_SUBTREE);
}
