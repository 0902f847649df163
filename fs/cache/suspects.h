/* Marking what the kernel has cached as out of date: for certain, or as a suspect that refresh.h examines later. */
#pragma once

#include "nodes/view.h"

/* Each includes the one before it. */
enum suspicion {
	SUSPECT_ITSELF = 1,
	SUSPECT_SUBTREE,     /* and everything beneath it */
	SUSPECT_EVENTS_LOST, /* and drop even what looks the same */
};

void suspects_attach(struct view *view);
void suspects_detach(struct view *view);
size_t suspects_pending(const struct view *view);
/* Counts since the start: of suspects taken, and of directories whose children were added. */
uint64_t suspects_popped(const struct view *view);
uint64_t suspects_descents(const struct view *view);
/* False while it has to wait for a suspended task. It also tells the running task what that is about. */
bool suspects_may_examine(const struct view *view, const struct node *node);
/* The oldest suspect, or NULL if that node has ended since, or has to wait for a suspended task. */
struct node *suspects_pop(struct view *view);
size_t suspects_postponed(const struct view *view);
/* Queues those that had to wait again. */
void suspects_retry(struct view *view);

void suspect_node(struct view *view, struct node *node, enum suspicion suspicion);
void suspect_children(struct view *view, struct node *directory, enum suspicion suspicion);
void suspect_all(struct view *view, enum suspicion suspicion);

void invalidate_content(struct view *view, struct node *node, bool attributes_only);
void invalidate_listing(struct view *view, struct node *directory);

/* Whether the kernel has no page of the file, because it has only ever been opened with passthrough. */
bool node_caches_only_attributes(const struct view *view, const struct node *node);
