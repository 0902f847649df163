/* RENAME. It is the one operation that changes what many paths mean, so it is decided by what it would carry along. */
#include <fcntl.h>
#include <stdio.h>

#include "cache/lifetime.h"
#include "cache/watch.h"
#include "channel/channel.h"
#include "nodes/locate.h"
#include "ops/changes.h"
#include "ops/git-changes.h"

struct end {
	struct change change;
	struct node *node; /* NULL if the kernel knows no file there */
	struct host_stat stat;
};

static int may_move(const struct end *from, const struct end *to, mode_t type)
{
	return decide_move(&from->change.decision, &to->change.parent.decision, &to->change.decision, type);
}

/* Decides by what the host has there, which must also be what the kernel thinks that it is moving. */
static int check_move(struct end *from, const struct end *to)
{
	int r = host_stat(from->change.dir_fd, from->change.name, &from->stat);

	if (r < 0)
		return r == -EDEADLK ? -EACCES : r;
	if (!from->node || from->node->type != (from->stat.st.st_mode & S_IFMT))
		return -ESTALE;
	if (!S_ISDIR(from->node->type) && !node_has_identity(from->node, &from->stat))
		return -ESTALE;
	/* The host has replaced the directory. Once the node is moved, the unread event will no longer find it. */
	if (!node_has_identity(from->node, &from->stat))
		watch_drop(from->change.parent.view, from->node);
	node_set_identity(from->node, &from->stat);
	/* With another name left behind, the move would come to the same as link(). */
	if (!S_ISDIR(from->node->type) && from->stat.st.st_nlink > 1 &&
	    (r = decide_link(&from->change.decision, &to->change.decision)) < 0)
		return r;
	return change_log_refusal(&from->change, may_move(from, to, from->node->type));
}

/* Another session with the same grant can swap a file for a directory or a link between the decision and the rename. */
static bool moved_as_decided(const struct end *from, const struct end *to)
{
	struct host_stat stat;

	if (may_move(from, to, S_IFDIR) == 0 && may_move(from, to, S_IFLNK) == 0)
		return true;
	return host_stat(to->change.dir_fd, to->change.name, &stat) < 0 || may_move(from, to, stat.st.st_mode) == 0;
}

static int rename_on_host(struct end *from, struct end *to, unsigned flags)
{
	struct view *view = from->change.parent.view;
	bool exchange = flags & RENAME_EXCHANGE;
	int r = check_move(from, to);

	if (r == 0 && exchange)
		r = check_move(to, from);
	if (r < 0)
		return r;
	if (!exchange)
		change_hold_directory(&to->change, to->node);
	channel_begin(view, node_id(&view->nodes, from->node), to->node ? node_id(&view->nodes, to->node) : 0);
	if (renameat2(from->change.dir_fd, from->change.name, to->change.dir_fd, to->change.name, flags) < 0)
		return ops_host_result(&from->change.parent, "rename", from->change.name, -errno);
	if (!moved_as_decided(from, to) || (exchange && !moved_as_decided(to, from))) {
		renameat2(to->change.dir_fd, to->change.name, from->change.dir_fd, from->change.name,
			  flags & RENAME_EXCHANGE);
		return change_log_refusal(&from->change, -EACCES);
	}
	/* Between two links of one file a rename does nothing, and raises no event. */
	if (!to->node || !node_has_identity(to->node, &from->stat)) {
		change_expect_event(&from->change);
		change_expect_event(&to->change);
	}
	return 0;
}

/* Whether a dead worker has renamed it. That one may have moved the nodes too, so they are found by their ids. */
static bool was_renamed(struct view *view, struct end *from, struct end *to)
{
	const uint64_t *intent = channel_resumed(view);
	struct node *moved = intent ? node_get(&view->nodes, intent[0]) : NULL;

	if (!moved || host_stat(to->change.dir_fd, to->change.name, &to->stat) < 0 ||
	    !node_has_identity(moved, &to->stat))
		return false;
	from->node = moved;
	to->node = node_get(&view->nodes, intent[1]);
	return true;
}

static void move_node(struct view *view, struct node *node, const struct change *to)
{
	struct node *missing = node_find(&view->nodes, to->parent.node, to->name);

	if (missing && missing != node)
		node_retire(view, missing);
	node_move(&view->nodes, node, to->parent.node, to->name);
	locate_forget_decisions(view);
	node->is_private = decision_is_private(&to->decision);
}

static struct node *existing(struct view *view, const struct change *change)
{
	struct node *node = node_find(&view->nodes, change->parent.node, change->name);

	return node && node->type ? node : NULL;
}

static int rename_and_move(struct end *from, struct end *to, unsigned flags)
{
	struct view *view = from->change.parent.view;
	int r;

	from->node = existing(view, &from->change);
	to->node = existing(view, &to->change);
	r = was_renamed(view, from, to) ? 0 : rename_on_host(from, to, flags);
	if (r < 0)
		return change_log_not_empty(&to->change, to->node, r);
	if (to->node && (flags & RENAME_EXCHANGE)) {
		node_detach(&view->nodes, to->node);
	} else if (to->node) {
		to->node->removed = true;
		node_retire(view, to->node);
	}
	move_node(view, from->node, &to->change);
	if (to->node && (flags & RENAME_EXCHANGE))
		move_node(view, to->node, &from->change);
	return 0;
}

static void op_rename(fuse_req_t req, fuse_ino_t parent, const char *name, fuse_ino_t new_parent, const char *new_name,
		      unsigned flags)
{
	struct end from = {CHANGE_INIT}, to = {CHANGE_INIT};
	int r = change_begin(req, parent, name, "rename", decide_remove, &from.change);

	if (r == 0)
		r = change_begin_create(req, new_parent, new_name, "rename", decide_remove, &to.change);
	if (r == 0)
		r = decide_rename_flags(flags);
	if (r == 0)
		r = change_guard_rename(req, &from.change, &to.change);
	if (r == 0)
		r = rename_and_move(&from, &to, flags);
	change_clear(&from.change);
	change_clear(&to.change);
	ops_reply(req, r);
}

void ops_add_rename(struct fuse_lowlevel_ops *ops)
{
	ops->rename = op_rename;
}
