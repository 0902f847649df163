#include "nodes/nodes.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/text.h"
#include "nodes/task.h"

#define LONG_NAME 0x80000000U

static void slots_put(struct slots *slots, uint32_t index)
{
	if (slots->count == slots->capacity) {
		slots->capacity = slots->capacity * 2 + 64;
		slots->free = xrealloc(slots->free, slots->capacity, sizeof(*slots->free));
	}
	slots->free[slots->count++] = index;
}

/* Slot 0 is never given out, and stands for failure. */
static uint32_t slots_take(struct slots *slots, uint32_t *high_water, uint32_t limit)
{
	if (slots->count)
		return slots->free[--slots->count];
	return *high_water < limit ? (*high_water)++ : 0;
}

static char *name_slot(const struct nodes *nodes, uint32_t slot)
{
	return slot & LONG_NAME ? nodes->shared->long_names[slot & ~LONG_NAME] : nodes->shared->short_names[slot];
}

const char *node_name(const struct nodes *nodes, const struct node *node)
{
	return name_slot(nodes, (uint32_t)node->place);
}

static uint32_t store_name(struct nodes *nodes, const char *name)
{
	size_t size = strlen(name) + 1;
	uint32_t slot = 0;

	if (size <= SHORT_NAME_SIZE)
		slot = slots_take(&nodes->free_short_names, &nodes->shared->short_name_count, NODE_LIMIT);
	else if (size <= NAME_MAX + 1)
		slot = slots_take(&nodes->free_long_names, &nodes->shared->long_name_count, LONG_NAME_LIMIT);
	if (!slot)
		return 0;
	slot |= size > SHORT_NAME_SIZE ? LONG_NAME : 0;
	memcpy(name_slot(nodes, slot), name, size);
	return slot;
}

static void release_name(struct nodes *nodes, uint32_t slot)
{
	slots_put(slot & LONG_NAME ? &nodes->free_long_names : &nodes->free_short_names, slot & ~LONG_NAME);
}

static uint32_t *bucket(const struct nodes *nodes, uint32_t parent, const char *name)
{
	return &nodes->buckets[text_hash(parent, name) & (nodes->bucket_count - 1)];
}

static uint32_t *bucket_of(const struct nodes *nodes, const struct node *node)
{
	return bucket(nodes, (uint32_t)(node->place >> 32), node_name(nodes, node));
}

static void hash(struct nodes *nodes, struct node *node)
{
	uint32_t *head = bucket_of(nodes, node);

	node->hash_next = *head;
	*head = node_index(nodes, node);
}

static void rehash(struct nodes *nodes)
{
	for (nodes->bucket_count = 256; nodes->bucket_count < 2 * nodes->live;)
		nodes->bucket_count *= 2;
	free(nodes->buckets);
	nodes->buckets = xcalloc(nodes->bucket_count, sizeof(*nodes->buckets));
	node_foreach (node, nodes)
		if (node->attached)
			hash(nodes, node);
}

static void link_sibling(struct nodes *nodes, struct node *node)
{
	struct node *parent = node_parent(nodes, node);

	node->previous_sibling = 0;
	node->next_sibling = parent->first_child;
	if (parent->first_child)
		node_at(nodes, parent->first_child)->previous_sibling = node_index(nodes, node);
	parent->first_child = node_index(nodes, node);
}

static void unlink_sibling(struct nodes *nodes, const struct node *node)
{
	if (node->previous_sibling)
		node_at(nodes, node->previous_sibling)->next_sibling = node->next_sibling;
	else
		node_parent(nodes, node)->first_child = node->next_sibling;
	if (node->next_sibling)
		node_at(nodes, node->next_sibling)->previous_sibling = node->previous_sibling;
}

static void clear_derived(struct node *node)
{
	memset(&node->suspicion, 0, sizeof(*node) - offsetof(struct node, suspicion));
}

static void find_free_names(struct nodes *nodes, struct slots *slots, uint32_t count, uint32_t class)
{
	_cleanup_free_ bool *used = xcalloc(count, sizeof(*used));

	node_foreach (node, nodes)
		if ((node->place & LONG_NAME) == class)
			used[(uint32_t)node->place & ~LONG_NAME] = true;
	for (uint32_t i = 1; i < count; i++)
		if (!used[i])
			slots_put(slots, i);
}

void nodes_attach(struct nodes *nodes, struct shared *shared)
{
	*nodes = (struct nodes){.shared = shared};
	if (!shared->node_count) {
		shared->nodes[ROOT_NODE] = (struct node){.type = S_IFDIR, .lookups = 1, .live = true, .attached = true};
		shared->short_name_count = shared->long_name_count = 1;
		shared_barrier();
		shared->node_count = ROOT_NODE + 1;
	}
	for (uint32_t i = ROOT_NODE; i < shared->node_count; i++) {
		clear_derived(&shared->nodes[i]);
		if (!shared->nodes[i].live)
			slots_put(&nodes->free_nodes, i);
	}
	node_foreach (node, nodes) {
		nodes->live++;
		nodes->missing += !node->type;
		if (node_parent(nodes, node))
			link_sibling(nodes, node);
	}
	find_free_names(nodes, &nodes->free_short_names, shared->short_name_count, 0);
	find_free_names(nodes, &nodes->free_long_names, shared->long_name_count, LONG_NAME);
	rehash(nodes);
}

void nodes_clear(struct nodes *nodes)
{
	free(nodes->buckets);
	free(nodes->free_nodes.free);
	free(nodes->held_names.free);
	free(nodes->free_short_names.free);
	free(nodes->free_long_names.free);
	*nodes = (struct nodes){0};
}

unsigned nodes_fill(const struct nodes *nodes)
{
	size_t by_nodes = nodes->live * 100 / NODE_LIMIT;
	size_t by_names = (nodes->shared->long_name_count - nodes->free_long_names.count) * 100 / LONG_NAME_LIMIT;

	return (unsigned)(by_nodes > by_names ? by_nodes : by_names);
}

struct node *node_get(const struct nodes *nodes, uint64_t id)
{
	struct node *node = (uint32_t)id < nodes->shared->node_count ? node_at(nodes, (uint32_t)id) : NULL;

	if (!node || !node->live || node->generation != id >> 32)
		return NULL;
	task_use(id, USE_NODE);
	return node;
}

bool node_is_local(const struct nodes *nodes, const struct node *node)
{
	const struct node *parent = node_parent(nodes, node);

	return parent && parent->watches_content && parent->device == node->device;
}

struct node *node_find(const struct nodes *nodes, const struct node *parent, const char *name)
{
	struct node *node = node_at(nodes, *bucket(nodes, node_index(nodes, parent), name));

	while (node && (node_parent(nodes, node) != parent || strcmp(node_name(nodes, node), name) != 0))
		node = node_at(nodes, node->hash_next);
	if (node)
		task_use(node_id(nodes, node), USE_NAME);
	return node;
}

struct node *node_add(struct nodes *nodes, struct node *parent, const char *name, const struct node *model)
{
	uint32_t slot = store_name(nodes, name), generation;
	struct node *node =
		slot ? node_at(nodes, slots_take(&nodes->free_nodes, &nodes->shared->node_count, NODE_LIMIT)) : NULL;

	if (!node) {
		if (slot)
			release_name(nodes, slot);
		return NULL;
	}
	generation = node->generation + 1;
	*node = *model;
	node->generation = generation;
	node->place = (uint64_t)node_index(nodes, parent) << 32 | slot;
	node->attached = true;
	shared_barrier();
	node->live = true;
	link_sibling(nodes, node);
	hash(nodes, node);
	nodes->missing += !node->type;
	if (++nodes->live > nodes->bucket_count)
		rehash(nodes);
	task_use(node_id(nodes, node), USE_NODE);
	return node;
}

void node_detach(struct nodes *nodes, struct node *node)
{
	uint32_t *link = bucket_of(nodes, node);

	if (!node->attached)
		return;
	node->attached = false;
	while (*link != node_index(nodes, node))
		link = &node_at(nodes, *link)->hash_next;
	*link = node->hash_next;
}

void node_move(struct nodes *nodes, struct node *node, struct node *parent, const char *name)
{
	uint32_t slot = store_name(nodes, name), old_slot = (uint32_t)node->place;

	node_detach(nodes, node);
	if (!slot)
		return;
	unlink_sibling(nodes, node);
	shared_barrier();
	node->place = (uint64_t)node_index(nodes, parent) << 32 | slot;
	shared_barrier();
	node->attached = true;
	/* A suspended task may have given the old name to a host call. */
	if (node->holds)
		slots_put(&nodes->held_names, old_slot);
	else
		release_name(nodes, old_slot);
	link_sibling(nodes, node);
	hash(nodes, node);
}

bool node_is_changing(const struct nodes *nodes, const struct node *node)
{
	while (node && !node->changes)
		node = node_parent(nodes, node);
	return node;
}

uint64_t node_device(const struct nodes *nodes, const struct node *node)
{
	while (node && !node->device)
		node = node_parent(nodes, node);
	return node ? node->device : 0;
}

void nodes_release_names(struct nodes *nodes)
{
	while (!tasks_suspended && nodes->held_names.count)
		release_name(nodes, nodes->held_names.free[--nodes->held_names.count]);
}

void node_remove(struct nodes *nodes, struct node *node)
{
	node_detach(nodes, node);
	unlink_sibling(nodes, node);
	node->live = false;
	shared_barrier();
	release_name(nodes, (uint32_t)node->place);
	slots_put(&nodes->free_nodes, node_index(nodes, node));
	nodes->missing -= !node->type;
	nodes->live--;
}
