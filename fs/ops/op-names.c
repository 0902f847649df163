/* Making and removing names: MKDIR, MKNOD, SYMLINK, LINK, UNLINK and RMDIR. */
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "cache/lifetime.h"
#include "cache/notices.h"
#include "nodes/locate.h"
#include "ops/changes.h"
#include "ops/git-changes.h"
#include "ops/new-owner.h"
#include "ops/once.h"

static void reply_new_entry(fuse_req_t req, const struct change *change, int r, bool linked)
{
	struct view *view = change->parent.view;
	struct fuse_entry_param entry = {0};

	if (r == 0)
		r = change_publish(change, &entry);
	if (r < 0) {
		ops_reply(req, r);
		return;
	}
	/* A file from O_TMPFILE has only this name, and is still written through its other node. */
	if (linked) {
		node_get(&view->nodes, entry.ino)->linked = true;
		entry.attr_timeout = 0;
	}
	ops_reply_entry(req, view, &entry);
}

/* Whether the name is just what a dead worker would have made. Nothing then tells its work from another process's. */
static bool looks_as_made(const struct change *change, mode_t mode, const char *link_target)
{
	_cleanup_free_ char *text = link_target ? file_read_link(change->dir_fd, change->name) : NULL;
	struct host_stat stat;

	return host_stat(change->dir_fd, change->name, &stat) < 0 ||
	       ((stat.st.st_mode & S_IFMT) == (mode & S_IFMT) && (!text || text_equal(text, link_target)));
}

static int make_once(fuse_req_t req, const struct change *change, mode_t mode, const char *link_target)
{
	struct once once;
	int r;

	if (once_begin(change->parent.view, &once)) {
		r = negative_errno(link_target     ? symlinkat(link_target, change->dir_fd, change->name)
				   : S_ISDIR(mode) ? mkdirat(change->dir_fd, change->name, mode)
						   : mknodat(change->dir_fd, change->name, mode, 0));
		once_end(&once, r == -EEXIST && once.in_doubt && looks_as_made(change, mode, link_target) ? -EIO : r);
	}
	if (once.result == 0)
		new_owner_set_at(req, change->dir_fd, change->name, mode & S_IFMT, once.began);
	return change_result(change, once.result);
}

/* The link's own text is not checked: the kernel looks it up in the view, and the server never follows it. */
static void make(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode, const char *link_target)
{
	const char *op = S_ISDIR(mode) ? "mkdir" : link_target ? "symlink" : "mknod";
	_cleanup_change_ struct change change = CHANGE_INIT;
	int r = change_begin_create(req, parent, name, op, S_ISDIR(mode) ? decide_mkdir : decide_write, &change);

	if (r == 0 && link_target)
		r = change_log_refusal(&change, decide_symlink(&change.parent.decision, &change.decision));
	if (r == 0)
		r = decide_file_type(mode);
	if (r == 0) {
		r = record_before_create(change_name(&change));
		if (r == 0)
			r = make_once(req, &change, mode_without_set_id(mode), link_target);
		record_after(change_name(&change), r == 0);
	}
	reply_new_entry(req, &change, r, false);
}

static void op_mkdir(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode)
{
	make(req, parent, name, S_IFDIR | (mode & ALLPERMS), NULL);
}

static void op_mknod(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode, _unused_ dev_t device)
{
	make(req, parent, name, mode, NULL);
}

static void op_symlink(fuse_req_t req, const char *link_target, fuse_ino_t parent, const char *name)
{
	make(req, parent, name, S_IFLNK, link_target);
}

static bool name_leads_to(const struct change *change, const struct node *node)
{
	struct host_stat stat;

	return node && host_stat(change->dir_fd, change->name, &stat) == 0 && node_has_identity(node, &stat);
}

static int link_once(const struct target *source, int fd, const struct change *change)
{
	struct once once;

	if (once_begin(source->view, &once)) {
		/* By descriptor, so that it is the file that was checked. */
		int r = negative_errno(
			linkat(AT_FDCWD, file_fd_path(fd).text, change->dir_fd, change->name, AT_SYMLINK_FOLLOW));

		once_end(&once, r == -EEXIST && once.in_doubt && name_leads_to(change, source->node) ? -EIO : r);
	}
	return change_result(change, once.result);
}

static int link_file(fuse_req_t req, fuse_ino_t id, struct change *change)
{
	_cleanup_close_ int fd = -1;
	struct host_stat stat;
	struct target source;
	/* The new name can be written through, so the old one must be writable too. */
	int r = ops_target(req, id, "link", NEED_WRITE, &source);

	if (r == 0 && S_ISLNK(source.node->type))
		r = change_log_refusal(change, decide_symlink(&change->parent.decision, &change->decision));
	if (r == 0)
		r = decide_modify(source.node->synthetic);
	if (r == 0)
		r = decide_link(&source.decision, &change->decision);
	if (r == 0)
		r = fd = change_open_file(source.view, source.node, O_PATH, &stat);
	if (r < 0)
		return r;
	r = record_before_change(source.view, source.node, fd, RECORD_ATTRIBUTES);
	if (r == 0) {
		r = record_before_create(change_name(change));
		if (r == 0)
			r = link_once(&source, fd, change);
		record_after(change_name(change), false);
	}
	record_after_change(source.view, source.node, fd);
	/* To the kernel the new name is another inode, and it would not see the old one's link count change. */
	if (r == 0)
		notice_attributes_now(source.view, source.node);
	return r;
}

static void op_link(fuse_req_t req, fuse_ino_t id, fuse_ino_t parent, const char *name)
{
	_cleanup_change_ struct change change = CHANGE_INIT;
	int r = change_begin_create(req, parent, name, "link", decide_write, &change);

	reply_new_entry(req, &change, r < 0 ? r : link_file(req, id, &change), true);
}

static int remove_name(const struct change *change, int flags)
{
	struct view *view = change->parent.view;
	struct node *node = node_find(&view->nodes, change->parent.node, change->name);
	struct once once;
	int r = decide_unlink(&change->decision);

	if (r < 0)
		return r;
	r = record_before_remove(change_name(change));
	if (r < 0) {
		once.result = r;
	} else if (!once_begin(view, &once)) {
		/* A dead worker has the result. */
	} else if (once.in_doubt && !name_leads_to(change, node)) {
		/* The file is gone, and one that the host has made there since is not the one that was meant. */
		r = host_stat(change->dir_fd, change->name, &(struct host_stat){0});
		once_end(&once, r == 0 || r == -ENOENT ? 0 : -EIO);
	} else {
		change_hold_directory(change, node);
		once_end(&once, negative_errno(unlinkat(change->dir_fd, change->name, flags)));
	}
	record_after(change_name(change), false);
	r = change_log_not_empty(change, node, change_result(change, once.result));
	if (r == 0 && node) {
		node->removed = true;
		node_retire(view, node);
	}
	return r;
}

static void remove_and_reply(fuse_req_t req, fuse_ino_t parent, const char *name, int flags)
{
	_cleanup_change_ struct change change = CHANGE_INIT;
	int r = change_begin(req, parent, name, flags ? "rmdir" : "unlink", decide_remove, &change);

	/* An empty directory holds nothing that git could lose. */
	if (r == 0 && !flags)
		r = change_guard_removal(req, &change);
	ops_reply(req, r < 0 ? r : remove_name(&change, flags));
}

static void op_unlink(fuse_req_t req, fuse_ino_t parent, const char *name)
{
	remove_and_reply(req, parent, name, 0);
}

static void op_rmdir(fuse_req_t req, fuse_ino_t parent, const char *name)
{
	remove_and_reply(req, parent, name, AT_REMOVEDIR);
}

void ops_add_names(struct fuse_lowlevel_ops *ops)
{
	ops->mkdir = op_mkdir;
	ops->mknod = op_mknod;
	ops->symlink = op_symlink;
	ops->link = op_link;
	ops->unlink = op_unlink;
	ops->rmdir = op_rmdir;
}
