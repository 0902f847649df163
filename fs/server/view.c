#include "server/view.h"

#include <fcntl.h>
#include <malloc.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cache/notices.h"
#include "cache/prefetch.h"
#include "cache/refresh.h"
#include "cache/watch.h"
#include "channel/channel.h"
#include "nodes/descriptors.h"
#include "nodes/locate.h"
#include "ops/listing.h"

#define MISSING_NAME_LIMIT 32768
#define EVICTION_BATCH 4096

static void learn_identity(struct view *view, const struct spec *spec)
{
	int count = getgroups(0, NULL);

	view->user.uid = geteuid();
	view->user.gid = getegid();
	view->user.is_policy_owner = policy_owner(spec->policy, &view->user.uid, &view->user.gid);
	view->user.in_user_namespace = !view->user.is_policy_owner && view->user.uid != 0 && !spec->shared;
	view->user.groups = xcalloc(count > 0 ? (size_t)count : 0, sizeof(*view->user.groups));
	view->user.group_count = getgroups(count, view->user.groups);
}

struct view *view_new(struct shared *shared, const struct spec *spec)
{
	struct view *view = xcalloc(1, sizeof(*view));
	bool takeover = shared->node_count;
	struct stat root;

	view->shared = shared;
	view->root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	view->jobs = jobs_new();
	if (view->root_fd < 0 || fstat(view->root_fd, &root) < 0 || !view->jobs)
		alloc_fail();
	view->root_device = root.st_dev;
	view->writable = spec_mounts_writable(spec);
	view->kernel_checks_modes = spec_kernel_checks_modes(spec);
	view->projection.fd = -1;
	learn_identity(view, spec);
	nodes_attach(&view->nodes, shared);
	refusals_attach(&view->refusals, shared);
	descriptors_attach(view);
	notices_attach(view);
	watch_attach(view);
	refresh_rules(view, spec);
	/* The last worker may have read events that it never acted on. */
	if (takeover)
		refresh_everything(view, SUSPECT_CHANGED);
	channel_attach(view);
	return view;
}

void view_free(struct view *view)
{
	jobs_free(view->jobs);
	channel_clear(view);
	watch_clear(view);
	listing_drop(view, NULL);
	refusals_clear(&view->refusals);
	queue_clear(&view->suspects);
	queue_clear(&view->notices);
	nodes_clear(&view->nodes);
	rules_free(view->rules);
	buffer_free(&view->path);
	close_fd(&view->projection.fd);
	close_fd(&view->root_fd);
	free(view->projection.cause);
	free(view->lineage);
	free(view->user.groups);
	free(view->read_buffer);
	free(view);
}

int view_refuse(struct view *view, const char *op, const struct node *node, const char *name, int error,
		enum reason reason, const struct rule *rule)
{
	if (!rule_is_unlogged(rule))
		refusals_add(&view->refusals, op, locate_path(view, node, name), -error, reason, rule);
	return error;
}

static bool is_held(const struct view *view, const struct node *node)
{
	/* A missing name is in the kernel's cache without a reference, until that is told or drops the parent. */
	if (!node->type)
		return node->attached || node->notices;
	return node->lookups || node->first_child || descriptor_find(view, node, DESCRIPTOR_HANDLE) >= 0;
}

void view_collect(struct view *view, struct node *node)
{
	for (struct node *parent; (parent = node_parent(&view->nodes, node)) && !is_held(view, node); node = parent) {
		descriptors_close_all(view, node);
		watch_drop(view, node);
		listing_drop(view, node);
		node_remove(&view->nodes, node);
	}
}

void view_forget(struct view *view, struct node *node, uint64_t count)
{
	node->lookups -= count < node->lookups ? count : node->lookups;
	for (struct node *child = node_at(&view->nodes, node->first_child), *next; !node->lookups && child;
	     child = next) {
		next = node_at(&view->nodes, child->next_sibling);
		if (!child->type)
			node_remove(&view->nodes, child);
	}
	view_collect(view, node);
}

static bool is_evictable(struct view *view, const struct node *node, unsigned fill)
{
	struct decision decision;

	if (!node->live || !node->attached || node->first_child || node->notices)
		return false;
	if (!node->type || fill < 75)
		return !node->type;
	if (!S_ISDIR(node->type))
		return descriptor_find(view, node, DESCRIPTOR_HANDLE) < 0 && node->synthetic == SYNTHETIC_NONE;
	/* Dropping a directory detaches what is mounted on it and upsets getcwd() there, so those go last. */
	locate_decide(view, node, &decision);
	return fill >= 90 && !decision.position;
}

/* The kernel forgets only under memory pressure, so a table that fills up has to ask. */
static void evict(struct view *view)
{
	unsigned fill = nodes_fill(&view->nodes);

	if ((fill < 75 && view->nodes.missing < MISSING_NAME_LIMIT) || queue_length(&view->notices) > EVICTION_BATCH)
		return;
	/* A session that holds all of the table must not be able to keep this thread busy with it. */
	if (clock_now() - view->evicted_at < 5 * MILLISECOND)
		return;
	view->evicted_at = clock_now();
	for (unsigned i = 0; i < EVICTION_BATCH; i++) {
		struct node *node;

		view->eviction_hand = view->eviction_hand % (view->shared->node_count - 1) + 1;
		node = node_at(&view->nodes, view->eviction_hand);
		if (!is_evictable(view, node, fill))
			continue;
		if (!node->type)
			node_detach(&view->nodes, node);
		notice_post(view, node, NOTICE_ENTRY);
	}
}

int64_t view_housekeep(struct view *view)
{
	int64_t refresh_at = refresh_step(view), retry_at = channel_retry(view);

	evict(view);
	notices_send(view);
	return !refresh_at || (retry_at && retry_at < refresh_at) ? retry_at : refresh_at;
}

void view_rest(struct view *view)
{
	free(TAKE(view->read_buffer));
	listing_drop(view, NULL);
	prefetch_rest(view);
	malloc_trim(0);
}
