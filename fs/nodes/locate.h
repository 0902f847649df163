/*
 * From a node to its path, its decision and its file on the host.
 *
 * No directory descriptor is held between requests: each access starts again at the root, and follows no link. So a
 * directory that the host moves out of a grant is out of reach at once, and a link swapped in leads nowhere. Only a
 * mount point directly beneath the root, which cannot be moved, is held for a moment.
 */
#pragma once

#include "nodes/identity.h"
#include "nodes/view.h"

void locate_attach(struct view *view);
void locate_detach(struct view *view);

/* Never ACCESS_UNKNOWN. It also sets is_private of the node and its ancestors, by which the calls below find files. */
void locate_decide(struct view *view, const struct node *node, struct decision *ret);
/* The same for a name in `parent`, whose `decision` may be `ret`. */
void locate_decide_child(struct view *view, const struct node *parent, const struct decision *decision,
			 const char *name, struct decision *ret);
/* Call it when the rules are replaced, or a node moves. */
void locate_forget_decisions(struct view *view);
/* Call it when the host's mounts may have changed. */
void locate_end_shortcut(struct view *view);
/* Between tasks: closes the mount point that was kept open, if its time is up. Returns when to call again, or 0. */
int64_t locate_close_shortcut(struct view *view);
/* The absolute path of the node, or of `name` inside it. Valid until the next call to this module. */
const char *locate_path(struct view *view, const struct node *node, const char *name);

/* These return a descriptor or a negative errno. This one opens whatever is at the node's path. */
int locate_open(struct view *view, const struct node *node, int flags);
int locate_directory(struct view *view, const struct node *node);
/* A directory that holds both private names and the host's has a file on each side. */
int locate_open_on(struct view *view, const struct node *node, bool is_private, int flags);
/* The one of them that holds this child. */
int locate_parent_of(struct view *view, const struct node *parent, const struct decision *child);
/* The node's own file; -ESTALE if something else is at its path. */
int locate_at_path(struct view *view, const struct node *node, int flags, struct host_stat *ret_stat);
/* The node's own file, even if it has lost its name; -ESTALE if that cannot be had. */
int locate_file(struct view *view, struct node *node, int flags, struct host_stat *ret_stat);

/* A descriptor to read the node's content from, or a negative errno. The caller must not close it. */
int locate_reading_fd(struct view *view, struct node *node);

/* What is at a name in a directory now. */
void locate_probe(struct view *view, const struct node *parent, const char *name, const struct decision *decision,
		  struct view_entry *ret);
