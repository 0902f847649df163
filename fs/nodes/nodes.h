/*
 * The node table: a name in a parent, for each inode that the kernel holds and each missing name that it has cached.
 *
 * A directory node stands for its path, whatever the host has there now, so it keeps its id when the directory is made
 * again; working directories and the sandbox's mount points rely on that. Any other node stands for one file: when
 * that is replaced, the node is detached and the name gets a new one, so that no reader sees a mix of the two. A
 * detached node keeps its last path, by which it is still decided.
 *
 * The kernel owns a node's life: it ends when every lookup is forgotten, it has no child, and no file is open on it.
 * An id holds the slot's generation, so that one from an earlier life finds nothing.
 */
#pragma once

#include <stddef.h>

#include "nodes/shared.h"

#define ROOT_NODE 1

/* What changes as the table fills up, in percent. */
#define NODES_FILL_EVICT_FILES 75 /* and missing names are no longer cached */
#define NODES_FILL_LIST_NAMES_ONLY 85
#define NODES_FILL_EVICT_DIRECTORIES 90

struct slots {
	uint32_t *free;
	size_t count, capacity;
};

struct nodes {
	struct shared *shared;
	uint32_t *buckets;
	size_t bucket_count, live, missing;
	struct slots free_nodes, free_short_names, free_long_names;
	struct slots held_names; /* the old names of nodes that moved while a suspended task held them */
};

/* Builds what is derived, from a new table or from one that a dead worker left. */
void nodes_attach(struct nodes *nodes, struct shared *shared);
void nodes_clear(struct nodes *nodes);
/* How full the table is, in percent. */
unsigned nodes_fill(const struct nodes *nodes);

struct node *node_get(const struct nodes *nodes, uint64_t id);
/* Whether it is known to be on a filesystem with no server, since only those are watched. */
bool node_is_local(const struct nodes *nodes, const struct node *node);
/* The attached child of that name, or NULL. */
struct node *node_find(const struct nodes *nodes, const struct node *parent, const char *name);
/* Copies the durable members of `model`. NULL when the table is full. The name must be free. */
struct node *node_add(struct nodes *nodes, struct node *parent, const char *name, const struct node *model);
void node_detach(struct nodes *nodes, struct node *node);
/* Attaches it under a name that is free. When the table is full it stays detached. */
void node_move(struct nodes *nodes, struct node *node, struct node *parent, const char *name);
/* Frees the names that were kept for suspended tasks, if none is left. */
void nodes_release_names(struct nodes *nodes);
/* It must have no child, and no suspended task may hold it. */
void node_remove(struct nodes *nodes, struct node *node);

/* Whether the host may have moved or removed it, or an ancestor, for a task that is suspended. */
bool node_is_changing(const struct nodes *nodes, const struct node *node);
/* Its device or, if it has none, that of the nearest ancestor that has. */
uint64_t node_device(const struct nodes *nodes, const struct node *node);

const char *node_name(const struct nodes *nodes, const struct node *node);

static inline uint32_t node_index(const struct nodes *nodes, const struct node *node)
{
	return (uint32_t)(node - nodes->shared->nodes);
}

static inline struct node *node_at(const struct nodes *nodes, uint32_t index)
{
	return index ? &nodes->shared->nodes[index] : NULL;
}

static inline uint64_t node_id(const struct nodes *nodes, const struct node *node)
{
	return (uint64_t)node->generation << 32 | node_index(nodes, node);
}

static inline struct node *node_parent(const struct nodes *nodes, const struct node *node)
{
	return node_at(nodes, (uint32_t)(node->place >> 32));
}

#define node_foreach(node, table)                                                                                      \
	for (struct node * (node) = &(table)->shared->nodes[ROOT_NODE];                                                \
	     (node) < &(table)->shared->nodes[(table)->shared->node_count]; (node)++)                                  \
		if ((node)->live)

/* The body must not remove a child. */
#define node_foreach_child(child, table, parent)                                                                       \
	for (struct node * (child) = node_at(table, (parent)->first_child); (child);                                   \
	     (child) = node_at(table, (child)->next_sibling))
