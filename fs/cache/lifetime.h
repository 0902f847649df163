/* The end of a node's life (see nodes/nodes.h), and with it of its descriptors, its watch and its listing. */
#pragma once

#include "nodes/view.h"

/* The kernel has dropped `count` references. */
void node_forget(struct view *view, struct node *node, uint64_t count);
/* Ends the node, and then its ancestors, if nothing holds them. */
void node_collect(struct view *view, struct node *node);
/* The name no longer leads to this node. */
void node_retire(struct view *view, struct node *node);

void eviction_attach(struct view *view);
void eviction_detach(struct view *view);
/* Asks the kernel to forget some nodes, if the table is filling up. */
void eviction_step(struct view *view);
