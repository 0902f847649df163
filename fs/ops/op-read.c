/* Content: READ, READLINK and LSEEK. */
#include "ops/op-read.h"

#include <fcntl.h>

#include "access/verify.h"
#include "base/alloc.h"
#include "base/file.h"
#include "cache/prefetch.h"
#include "nodes/descriptors.h"
#include "nodes/locate.h"
#include "ops/verified.h"
#include "record/reads.h"

struct reads {
	char *buffer; /* READ_LIMIT bytes, or NULL while the view is idle or a request has it */
};

void reads_attach(struct view *view)
{
	view->reads = xcalloc(1, sizeof(*view->reads));
}

void reads_release_memory(struct view *view)
{
	free(TAKE(view->reads->buffer));
}

void reads_detach(struct view *view)
{
	reads_release_memory(view);
	free(TAKE(view->reads));
}

/* After ENOSYS the kernel sends no more FUSE_OPEN or FUSE_FLUSH, so a cached file is read with no request. */
static void op_open_never(fuse_req_t req, _unused_ fuse_ino_t id, _unused_ struct fuse_file_info *file)
{
	ops_reply(req, -ENOSYS);
}

static void op_flush_never(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
	op_open_never(req, id, file);
}

static int reading_fd(fuse_req_t req, fuse_ino_t id, const struct fuse_file_info *file, struct target *ret)
{
	int r = ops_target(req, id, "read", NEED_READ, ret);

	if (r < 0)
		return r;
	/* After EOPNOTSUPP the kernel does a copy_file_range() by reading. */
	if (ret->node->synthetic == SYNTHETIC_VERIFIED)
		return -EOPNOTSUPP;
	r = descriptor_of_handle(ret->view, file->fh);
	if (r >= 0 && (ret->view->shared->descriptors[r].open_flags & O_ACCMODE) != O_WRONLY)
		return r;
	return ops_host_result(ret, "read", NULL, locate_reading_fd(ret->view, ret->node));
}

int ops_content_fd(fuse_req_t req, fuse_ino_t id, const struct fuse_file_info *file, struct target *ret)
{
	int fd = reading_fd(req, id, file, ret);
	int r = fd < 0 ? fd : record_read(ret->view, ret->node, &ret->decision);

	return r < 0 ? r : fd;
}

static bool is_verified(const struct target *target, int reading_fd)
{
	return reading_fd == -EOPNOTSUPP && target->node->synthetic == SYNTHETIC_VERIFIED;
}

static void read_from(fuse_req_t req, struct target *target, int fd, size_t size, off_t offset)
{
	struct view *view = target->view;
	int got = fd;
	char *buffer = view->reads->buffer ? TAKE(view->reads->buffer) : xrealloc(NULL, READ_LIMIT, 1);
	size_t done = 0;

	/* The kernel takes a short answer for the end of the file, so a failure part of the way is a failure. */
	while (got >= 0 && done < size &&
	       (got = negative_errno(pread(fd, buffer + done, size - done, offset + (off_t)done))) > 0)
		done += (size_t)got;
	/* Before the reply: the keeper stores the first files while the rest are read, and the reader finds them. */
	if (got >= 0 && offset == 0 && !target->node->synthetic && !record_has_reads(view))
		prefetch_after(view, target->node, target->decision.access);
	if (got < 0)
		ops_reply(req, got);
	else
		fuse_reply_buf(req, buffer, done);
	free(view->reads->buffer);
	view->reads->buffer = buffer;
}

static void op_read(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *file)
{
	struct target target;
	int fd = ops_content_fd(req, id, file, &target);

	if (is_verified(&target, fd))
		verified_read(req, &target, size, (uint64_t)offset);
	else
		read_from(req, &target, fd, size, offset);
}

static void op_lseek(fuse_req_t req, fuse_ino_t id, off_t offset, int whence, struct fuse_file_info *file)
{
	struct target target;
	int fd = reading_fd(req, id, file, &target);

	/* The host's holes are not those of the approved bytes, which have none. */
	if (is_verified(&target, fd) && (uint64_t)offset >= target.node->verified_size)
		ops_reply(req, -ENXIO);
	else if (is_verified(&target, fd))
		fuse_reply_lseek(req, whence == SEEK_HOLE ? (off_t)target.node->verified_size : offset);
	else if (fd < 0 || (offset = lseek(fd, offset, whence)) < 0)
		ops_reply(req, fd < 0 ? fd : -errno);
	else
		fuse_reply_lseek(req, offset);
}

static int read_link(struct target *target, char **ret_text)
{
	const struct rule *rule = target->decision.rule;
	_cleanup_close_ int fd = -1;
	struct host_stat stat;

	if (target->node->synthetic) {
		*ret_text = rule_link_target(rule) ? xstrdup(rule_link_target(rule)) : NULL;
		return *ret_text ? 0 : -ESTALE;
	}
	if (!decision_needs_host(&target->decision))
		return -ESTALE;
	fd = locate_file(target->view, target->node, O_PATH, &stat);
	if (fd < 0)
		return fd;
	*ret_text = file_read_link(fd, "");
	return *ret_text ? 0 : negative_errno(-1);
}

/* Only the text goes to the kernel, which looks its target up in the view: so the policy applies to the target. */
static void op_readlink(fuse_req_t req, fuse_ino_t id)
{
	_cleanup_free_ char *text = NULL;
	struct target target;
	int r = ops_target(req, id, "readlink", NEED_VISIBLE, &target);

	if (r == 0)
		r = read_link(&target, &text);
	if (r == 0 && !verify_link(target.view->rules->tree, &target.decision, text))
		r = ops_refuse(target.view, "readlink", target.node, NULL, -EACCES, REASON_DIGEST_MISMATCH,
			       target.decision.rule);
	if (r < 0)
		ops_reply(req, r);
	else
		fuse_reply_readlink(req, text);
}

void ops_add_read(struct fuse_lowlevel_ops *ops)
{
	ops->open = op_open_never;
	ops->flush = op_flush_never;
	ops->read = op_read;
	ops->lseek = op_lseek;
	ops->readlink = op_readlink;
}
