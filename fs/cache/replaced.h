/*
 * Names whose file has just been replaced, and so may be again between a lookup and the open that it is for. The kernel
 * walks a path only once more after ESTALE. So for a while such a name is not cached, and each lookup holds its file
 * open: the call then gets the file that it found, as it would on the host.
 */
#pragma once

#include "nodes/view.h"

/* The node's name is about to lead to another file, or to none. */
void replaced_note(struct view *view, const struct node *node);
/* For each entry that goes to the kernel. If the kernel may cache it, a held file no longer counts as just found. */
bool replaced_may_cache(struct view *view, struct node *node);

/* For a lookup of such a name: opens its file and makes `entry` describe that one. Negative for any other name. */
int replaced_open(struct view *view, const struct node *parent, const char *name, const struct decision *decision,
		  struct view_entry *entry);
/* Takes over `fd`. */
void replaced_hold(struct view *view, struct node *node, int fd);
/* Whether the node's file is held, and the kernel has to look its name up for every call. */
bool replaced_is_held(const struct view *view, const struct node *node);
