/* RENAME. It is the one operation that changes what many paths mean, so it is decided by what it would carry along. */
#include <fcntl.h>
#include <stdio.h>

#include "cache/lifetime.h"
#include "cache/replaced.h"
#include "cache/suspects.h"
#include "cache/watch.h"
#include "channel/channel.h"
#include "nodes/locate.h"
#include "ops/changes.h"
#include "ops/git-changes.h"

/* The journal has the ids of both nodes. Once the rename is made and checked, the second has this bit, which no id has.
 */
#define RENAME_IS_DONE ((uint64_t)1 << 31)

struct end {
	struct change change;
	struct node *node; /* NULL if the kernel knows no file there */
	struct host_stat stat;
	bool recorded; /* the record has been told of the rename, and must be told of its outcome */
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

static int rename_between(const struct end *from, const struct end *to, unsigned flags)
{
	return negative_errno(
		renameat2(from->change.dir_fd, from->change.name, to->change.dir_fd, to->change.name, flags));
}

/* Takes back a rename that moved what it must not. EACCES says that all is as it was, and EIO that it is not. */
static int undo(const struct end *from, const struct end *to, bool exchange)
{
	struct view *view = from->change.parent.view;
	int r = rename_between(to, from, exchange ? RENAME_EXCHANGE : RENAME_NOREPLACE);
	bool restored;

	/* The filesystem has no RENAME_NOREPLACE. */
	if (r == -EINVAL && !exchange)
		r = rename_between(to, from, 0);
	restored = r == 0 && (exchange || !to->node);
	/* The old name is taken again, or free again. What was moved must still go back under its rules. */
	if (r == (exchange ? -ENOENT : -EEXIST))
		rename_between(to, from, exchange ? RENAME_NOREPLACE : RENAME_EXCHANGE);
	suspect_node(view, from->node, SUSPECT_SUBTREE);
	if (to->node)
		suspect_node(view, to->node, SUSPECT_SUBTREE);
	return change_log_refusal(&from->change, restored ? -EACCES : -EIO);
}

static void write_journal(struct view *view, const struct end *from, const struct end *to, uint64_t done)
{
	channel_begin(view, node_id(&view->nodes, from->node), (to->node ? node_id(&view->nodes, to->node) : 0) | done);
}

static int confirm(const struct end *from, const struct end *to, bool exchange)
{
	if (!moved_as_decided(from, to) || (exchange && !moved_as_decided(to, from)))
		return undo(from, to, exchange);
	write_journal(from->change.parent.view, from, to, RENAME_IS_DONE);
	return 0;
}

static int rename_on_host(struct end *from, struct end *to, unsigned flags)
{
	bool exchange = flags & RENAME_EXCHANGE;
	int r = check_move(from, to);

	if (r == 0 && exchange)
		r = check_move(to, from);
	if (r < 0)
		return r;
	from->recorded = true;
	r = record_before_rename(change_name(&from->change), change_name(&to->change), exchange);
	if (r < 0)
		return r;
	if (!exchange)
		change_hold_directory(&to->change, to->node);
	write_journal(from->change.parent.view, from, to, 0);
	r = ops_host_result(&from->change.parent, "rename", from->change.name, rename_between(from, to, flags));
	if (r == 0)
		r = confirm(from, to, exchange);
	/* Between two links of one file a rename does nothing, and raises no event. */
	if (r == 0 && (!to->node || !node_has_identity(to->node, &from->stat))) {
		change_expect_event(&from->change);
		change_expect_event(&to->change);
	}
	return r;
}

static bool holds(struct end *end, const struct node *node)
{
	return host_stat(end->change.dir_fd, end->change.name, &end->stat) == 0 && node_has_identity(node, &end->stat);
}

/* Goes on from a dead worker. That one may have moved the nodes too, so they are found by their ids. */
static int resume(struct view *view, const uint64_t *intent, struct end *from, struct end *to, unsigned flags)
{
	from->node = node_get(&view->nodes, intent[0]);
	to->node = node_get(&view->nodes, intent[1] & ~RENAME_IS_DONE);
	if (!from->node)
		return -EIO;
	if (intent[1] & RENAME_IS_DONE)
		return 0;
	/* Still at its old name, the file was not moved, even if the new name is another link to it. */
	if (holds(from, from->node))
		return rename_on_host(from, to, flags);
	return holds(to, from->node) ? confirm(from, to, flags & RENAME_EXCHANGE) : -EIO;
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
	const uint64_t *intent = channel_resumed(view);
	int r;

	from->node = existing(view, &from->change);
	to->node = existing(view, &to->change);
	r = intent ? resume(view, intent, from, to, flags) : rename_on_host(from, to, flags);
	if (intent || from->recorded)
		record_after_rename(change_name(&from->change), change_name(&to->change));
	if (r < 0)
		return change_log_not_empty(&to->change, to->node, r);
	if (to->node)
		replaced_note(view, to->node);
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
		r = decide_rename(&from.change.decision, &to.change.decision, flags);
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
