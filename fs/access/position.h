/*
 * A position is one path component in the tree of rules. Those that this header reaches stand for real paths, and
 * remember what the host had there when the rules were made. access/tree.h has the fields. The functions that read a
 * flag or go to a neighbour accept NULL, and give false or NULL.
 */
#pragma once

#include "access/rule.h"

enum host_kind {
	HOST_UNKNOWN, /* it was not looked at */
	HOST_MISSING,
	HOST_DIRECTORY,
	HOST_LINK,
	HOST_OTHER,       /* a regular file, socket, FIFO or device */
	HOST_INACCESSIBLE /* lstat() was refused, or the path is reserved */
};

struct position;

const struct position *tree_root(const struct tree *tree);
const struct position *position_parent(const struct position *position);
const struct position *position_first_child(const struct position *position);
const struct position *position_next_sibling(const struct position *position);
/* The child of that name, or NULL. */
struct position *position_find(const struct position *parent, const char *name);
bool position_is_beneath(const struct position *position, const struct position *ancestor);

#define position_foreach_child(child, parent)                                                                          \
	for (const struct position *(child) = position_first_child(parent); (child);                                   \
	     (child) = position_next_sibling(child))

const char *position_name(const struct position *position);
char *position_path(const struct position *position);
/* The rules whose path ends here, by index from 0; NULL past the last. */
const struct rule *position_rule(const struct position *position, unsigned index);

enum host_kind position_host_kind(const struct position *position);
/* The same, but never HOST_UNKNOWN: what was not looked at is missing or inaccessible, as its ancestor is. */
enum host_kind position_on_host(const struct position *position);
/* Whether it was looked at, and was not missing. */
bool position_exists(const struct position *position);
bool position_has_pattern_children(const struct position *position);

/* Each of these reads the field that struct position describes. */
const char *position_link_target(const struct position *position);
bool position_leads_to_grant(const struct position *position);
bool position_leads_to_pattern_grant(const struct position *position);
bool position_leads_to_private(const struct position *position);
bool position_leads_to_mount(const struct position *position);
bool position_leads_to_within(const struct position *position);
bool position_is_link_to_grant(const struct position *position);
bool position_children_probed(const struct position *position);
bool position_children_watched(const struct position *position);
