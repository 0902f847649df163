/* Which file a node stands for. A host file is known by its device, inode number, birth time and type. */
#pragma once

#include "access/entry.h"
#include "nodes/shared.h"

bool node_has_identity(const struct node *node, const struct host_stat *stat);
void node_set_identity(struct node *node, const struct host_stat *stat);
/* Whether the node, which is not a directory, still stands for this entry. */
bool node_matches_entry(const struct node *node, const struct decision *decision, const struct view_entry *entry);
/* Whether it stands for other content than the list of digests has for its path. */
bool node_is_outdated(const struct node *node, const struct decision *decision);
