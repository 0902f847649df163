/* Open files in a writable view: OPEN, CREATE, TMPFILE, FLUSH and RELEASE. */
#include <fcntl.h>
#include <stdio.h>

#include "cache/attributes.h"
#include "cache/lifetime.h"
#include "channel/channel.h"
#include "channel/newer-opcodes.h"
#include "nodes/descriptors.h"
#include "nodes/locate.h"
#include "ops/changes.h"
#include "ops/io-mode.h"
#include "ops/locks.h"
#include "ops/new-owner.h"
#include "record/reads.h"

static bool writes(int flags)
{
	return need_for_open(flags) == NEED_WRITE;
}

/* A cached descriptor may be older than the file's mode, so the file is opened again. */
static int check_readable(struct view *view, struct node *node)
{
	_cleanup_close_ int fd = -1;
	struct host_stat stat;

	if (node->synthetic == SYNTHETIC_VERIFIED)
		return 0;
	if (node->synthetic || descriptor_find(view, node, DESCRIPTOR_CACHE) < 0)
		return locate_reading_fd(view, node);
	fd = locate_file(view, node, O_RDONLY, &stat);
	return fd < 0 ? fd : 0;
}

/* Under a read grant there is no handle: reads go through the cache, where a revocation reaches them. */
static int open_for_reading(struct target *target, struct fuse_file_info *file)
{
	struct node *node = target->node;
	int r = 0;

	/* It was opened with passthrough under an earlier policy. The kernel will look it up again, and get a new node.
	 */
	if (node->backing_id)
		return -ESTALE;
	if (!node->readable)
		r = ops_host_result(target, "open", NULL, check_readable(target->view, node));
	if (r < 0)
		return r;
	node->readable = node->opened_cached = true;
	/* Without a handle, nothing says when it is closed. */
	node->cached_by_choice = false;
	file->fh = handle_pack(channel_serial(target->view), 0);
	file->keep_cache = file->noflush = 1;
	return 0;
}

static int prepare_for_writing(const struct target *target, int fd, mode_t mode, int flags)
{
	int r = record_open(target->view, target->node, fd);

	/* Now, because a write through a mapping would leave the session's bytes in a set-id program. */
	if (r == 0 && mode_is_set_id(mode))
		r = negative_errno(fchmod(fd, mode_without_set_id(mode & ALLPERMS)));
	if (r == 0 && (flags & O_TRUNC))
		r = negative_errno(ftruncate(fd, 0));
	if (r < 0)
		record_open_failed(target->view, target->node, fd);
	return r;
}

static void release(struct view *view, struct node *node, uint64_t fh)
{
	int fd = descriptor_of_handle(view, fh);

	if (fd >= 0) {
		record_close(view, fd);
		descriptor_close(view, fd);
	}
	locks_release_file(view, node, handle_serial(fh));
	io_mode_release(view, node);
	node_collect(view, node);
}

/* Takes over `fd`. */
static int add_handle(struct target *target, int fd, const struct host_stat *stat, struct fuse_file_info *file)
{
	struct view *view = target->view;
	int r = writes(file->flags) ? prepare_for_writing(target, fd, stat->st.st_mode, file->flags) : 0;

	if (r < 0) {
		close_fd(&fd);
		return r;
	}
	descriptor_add(view, target->node, fd,
		       &(struct descriptor){
			       .kind = DESCRIPTOR_HANDLE, .serial = channel_serial(view), .open_flags = file->flags});
	file->fh = handle_pack(channel_serial(view), fd);
	/* FLUSH is how the kernel releases a process's locks at close(). For a reader, RELEASE is soon enough. */
	file->noflush = !writes(file->flags);
	io_mode_choose(target, fd, stat, file);
	r = record_passthrough(view, target->node, &target->decision, stat, file->flags);
	if (r < 0) {
		channel_reply_with_passthrough(view, 0);
		release(view, target->node, file->fh);
	}
	return r;
}

static int host_access_mode(int flags)
{
	return (flags & O_ACCMODE) == O_RDONLY && (flags & O_TRUNC) ? O_RDWR : flags & O_ACCMODE;
}

static int open_handle(struct target *target, struct fuse_file_info *file)
{
	struct host_stat stat;
	int fd = descriptors_have_room(target->view)
			 ? change_open_file(target->view, target->node, host_access_mode(file->flags), &stat)
			 : -EMFILE;

	return fd < 0 ? ops_host_result(target, "open", NULL, fd) : add_handle(target, fd, &stat, file);
}

static void op_open(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
	struct target target;
	int r = ops_target(req, id, writes(file->flags) ? "write" : "open", need_for_open(file->flags), &target);

	if (r == 0)
		r = decision_allows_handle(&target.decision) && !target.node->synthetic
			    ? open_handle(&target, file)
			    : open_for_reading(&target, file);
	if (r < 0)
		ops_reply(req, r);
	else if (fuse_reply_open(req, file) == -ENOENT)
		release(target.view, target.node, file->fh);
}

/* In the journal of a create. Version 0.1 left 0 there, and kept no descriptor. */
#define DESCRIPTOR_IS_KEPT 1

/* The file that a dead worker made for this request, -ENOENT if it made none, or -EIO if that has lost its name since.
 */
static int take_created(const struct change *change)
{
	struct shared *shared = change->parent.view->shared;
	struct host_stat named, held;
	bool exists = host_stat(change->dir_fd, change->name, &named) == 0;
	int r = -ENOENT;

	for (int fd = 0; fd < shared->descriptor_count; fd++) {
		if (shared->descriptors[fd].kind != DESCRIPTOR_CREATED)
			continue;
		if (exists && host_stat(fd, "", &held) == 0 && host_same_file(&named, &held)) {
			shared->descriptors[fd].kind = DESCRIPTOR_FREE;
			return fd;
		}
		r = -EIO;
	}
	return exists && channel_resumed(change->parent.view)[0] != DESCRIPTOR_IS_KEPT ? -EIO : r;
}

/* What the requests that a dead worker left have not taken is nobody's. */
static void close_untaken(struct view *view)
{
	for (int32_t fd = 0; fd < view->shared->descriptor_count; fd++)
		if (view->shared->descriptors[fd].kind == DESCRIPTOR_CREATED)
			shared_close(view->shared, &(int32_t){fd});
	view->created_are_closed = true;
}

/* Returns a descriptor if it made the file, or -EEXIST. Always exclusive: what is there already may be a FIFO. */
static int create_exclusively(fuse_req_t req, const struct change *change, int flags, mode_t mode)
{
	struct view *view = change->parent.view;
	int fd = channel_resumed(view) ? take_created(change) : -ENOENT;

	if (!view->created_are_closed && !channel_is_resuming(view))
		close_untaken(view);
	/* Without O_EXCL it does not matter who made the file. */
	if (fd == -ENOENT || (fd == -EIO && !(flags & O_EXCL))) {
		if (!descriptors_have_room(view))
			return -EMFILE;
		channel_begin(view, DESCRIPTOR_IS_KEPT, 0);
		/* No O_CLOEXEC: that marks it for shared_keep_if_created(). */
		fd = negative_errno(
			openat(change->dir_fd, change->name, host_access_mode(flags) | O_CREAT | O_EXCL, mode));
	}
	if (fd >= 0)
		new_owner_set(req, change->dir_fd, fd);
	return change_result(change, fd);
}

/* A dead worker's was never seen by anyone, so it is simply made again. */
static int create_unnamed(fuse_req_t req, const struct change *change, int flags, mode_t mode)
{
	int fd = descriptors_have_room(change->parent.view)
			 ? negative_errno(openat(change->dir_fd, ".",
						 O_TMPFILE | O_CLOEXEC | (flags & (O_ACCMODE | O_EXCL)), mode))
			 : -EMFILE;

	if (fd >= 0)
		new_owner_set(req, change->dir_fd, fd);
	return ops_host_result(&change->parent, change->op, change->name, fd);
}

static int create_file(fuse_req_t req, const struct change *change, int flags, mode_t mode, bool unnamed)
{
	int fd = unnamed ? 0 : record_before_create(change_name(change));

	if (fd == 0)
		fd = (unnamed ? create_unnamed : create_exclusively)(req, change, flags, mode);
	if (fd >= 0)
		record_created(change_name(change), fd, !unnamed);
	else if (!unnamed)
		record_after(change_name(change), false);
	return fd;
}

static int create(fuse_req_t req, const struct change *change, mode_t mode, struct fuse_file_info *file,
		  struct fuse_entry_param *ret)
{
	struct view *view = change->parent.view;
	bool unnamed = channel_opcode(view) == OPCODE_TMPFILE;
	_cleanup_close_ int fd = create_file(req, change, file->flags, mode, unnamed);
	struct target target = {view, .decision = change->decision};
	struct view_entry entry = {0};
	int r;

	if (fd < 0 && (fd != -EEXIST || (file->flags & O_EXCL)))
		return fd;
	/* The kernel checks no mode bits on a file that it believes it is creating. */
	if (fd < 0 && view->kernel_checks_modes)
		return -ESTALE;
	r = host_stat(fd < 0 ? change->dir_fd : fd, fd < 0 ? change->name : "", &entry.stat);
	if (r < 0 || !S_ISREG(entry.stat.st.st_mode))
		return -ESTALE;
	target.node = attributes_publish(view, change->parent.node, change->name, &change->decision, &entry, ret);
	if (!target.node)
		return -ENFILE;
	/* From here on it is like a file that was unlinked while open. */
	if (unnamed) {
		target.node->removed = true;
		node_detach(&view->nodes, target.node);
		ret->attr_timeout = 0;
	}
	if (fd >= 0)
		file->flags &= ~O_TRUNC;
	else if (file->flags & O_TRUNC)
		ret->attr.st_size = 0;
	r = fd < 0 ? open_handle(&target, file) : add_handle(&target, take_fd(&fd), &entry.stat, file);
	if (r < 0)
		node_forget(view, target.node, 1);
	return r;
}

/* A file from O_TMPFILE is decided as a name in its directory. That must not be the name of another node. */
static const char *make_up_name(fuse_req_t req, fuse_ino_t parent, char *buffer, size_t size)
{
	const struct view *view = fuse_req_userdata(req);
	const struct node *directory = node_get(&view->nodes, parent);
	unsigned number = 0;

	do
		snprintf(buffer, size, "#tmpfile%u", number++);
	while (directory && node_find(&view->nodes, directory, buffer));
	return buffer;
}

static void op_create(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode, struct fuse_file_info *file)
{
	_cleanup_change_ struct change change = CHANGE_INIT;
	struct fuse_entry_param entry = {0};
	char made_up[32];
	int r;

	if (channel_opcode(fuse_req_userdata(req)) == OPCODE_TMPFILE)
		name = make_up_name(req, parent, made_up, sizeof(made_up));
	r = change_begin_create(req, parent, name, "create", decide_write, &change);
	if (r == 0)
		r = create(req, &change, mode_without_set_id(mode & ALLPERMS), file, &entry);
	if (r < 0) {
		ops_reply(req, r);
	} else if (fuse_reply_create(req, &entry, file) == -ENOENT) {
		struct node *node = node_get(&change.parent.view->nodes, entry.ino);

		release(change.parent.view, node, file->fh);
		node_forget(change.parent.view, node, 1);
	}
}

/* Neither of these asks the policy: closing must work after a revocation too. */
static void op_flush(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
	struct view *view = fuse_req_userdata(req);
	struct node *node = node_get(&view->nodes, id);
	int fd = descriptor_of_handle(view, file->fh), copy = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);

	if (node)
		locks_release_owner(view, node, file->lock_owner);
	/* A network filesystem reports a failed write at close(). */
	ops_reply(req, copy < 0 ? 0 : negative_errno(close(copy)));
}

static void op_release(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
	struct view *view = fuse_req_userdata(req);
	struct node *node = node_get(&view->nodes, id);

	if (node)
		release(view, node, file->fh);
	ops_reply(req, 0);
}

void ops_add_open(struct fuse_lowlevel_ops *ops)
{
	ops->open = op_open;
	ops->create = op_create;
	ops->flush = op_flush;
	ops->release = op_release;
}
