/* Changing a file: WRITE, SETATTR, FALLOCATE and COPY_FILE_RANGE. */
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "base/file.h"
#include "channel/channel.h"
#include "nodes/descriptors.h"
#include "nodes/locate.h"
#include "ops/changes.h"
#include "ops/op-read.h"

/* A longer copy would hold up every other request. Callers go on after a short one. */
#define COPY_LIMIT ((size_t)8 << 20)

static int writing_fd(fuse_req_t req, fuse_ino_t id, const struct fuse_file_info *file, struct target *ret)
{
	int r = ops_target(req, id, "write", NEED_WRITE, ret);

	if (r < 0)
		return r;
	r = descriptor_of_handle(ret->view, file->fh);
	return r < 0 ? -EBADF : r;
}

/* In the journal of an append. Version 0.1 left 0 there, and did not move the file position. */
#define POSITION_WAS_SET 1

/*
 * How much a dead worker appended, given where the file ended before and where its write ended. Another writer may have
 * come first, and a kill can cut a write short between two pages, so the bytes have to confirm it.
 */
static int count_appended(int fd, off_t old_size, off_t end, const char *data, size_t size)
{
	size_t count = end > old_size && (uint64_t)(end - old_size) < size ? (size_t)(end - old_size) : size;
	_cleanup_close_ int reader = open(file_fd_path(fd).text, O_RDONLY | O_CLOEXEC);
	_cleanup_free_ char *tail = xrealloc(NULL, count, 1);

	if (reader < 0)
		return end - old_size == (off_t)size ? (int)size : -EIO;
	return pread(reader, tail, count, end - (off_t)count) == (ssize_t)count && !memcmp(tail, data, count)
		       ? (int)count
		       : -EIO;
}

/*
 * At the host's end of the file, not at the kernel's idea of it: the host may be appending too. The write moves the
 * descriptor's position, which outlives the worker, so the next one knows whether it was made.
 */
static int append(struct view *view, int fd, const char *data, size_t size)
{
	const uint64_t *intent = channel_resumed(view);
	off_t position = lseek(fd, 0, intent && intent[1] == POSITION_WAS_SET ? SEEK_CUR : SEEK_END);
	union {
		const char *given;
		void *base;
	} bytes = {data};

	if (position < 0)
		return -errno;
	if (intent && position != (off_t)intent[0])
		return count_appended(fd, (off_t)intent[0], position, data, size);
	channel_begin(view, (uint64_t)position, POSITION_WAS_SET);
	return negative_errno(pwritev2(fd, &(struct iovec){bytes.base, size}, 1, -1, RWF_APPEND));
}

static void reply_written(fuse_req_t req, int written)
{
	if (written < 0)
		ops_reply(req, written);
	else
		fuse_reply_write(req, (size_t)written);
}

static void op_write(fuse_req_t req, fuse_ino_t id, const char *data, size_t size, off_t offset,
		     struct fuse_file_info *file)
{
	struct target target;
	int fd = writing_fd(req, id, file, &target), written = fd;
	size_t done = 0;

	if (fd >= 0 && (file->flags & O_APPEND) && !file->writepage) {
		reply_written(req, append(target.view, fd, data, size));
		return;
	}
	while (written >= 0 && done < size &&
	       (written = negative_errno(pwrite(fd, data + done, size - done, offset + (off_t)done))) > 0)
		done += (size_t)written;
	/* The kernel would take a short answer to a mapped page for success. */
	reply_written(req, written < 0 && (!done || file->writepage) ? written : (int)done);
}

static int set_mode(int fd, const struct stat *now, mode_t mode)
{
	int r = decide_chmod(now->st_mode, mode);

	return r < 0 ? r : negative_errno(chmod(file_fd_path(fd).text, mode & ALLPERMS));
}

static int set_owner(const struct view *view, int fd, const struct stat *wanted, int which)
{
	uid_t uid = which & FUSE_SET_ATTR_UID ? wanted->st_uid : (uid_t)-1;
	gid_t gid = which & FUSE_SET_ATTR_GID ? wanted->st_gid : (gid_t)-1;
	int r = decide_chown(&view->host.user, uid, gid);

	/* The file only shows as the owner's. Giving it to them must not really take it from the host's user. */
	if (r < 0 || view->host.user.is_policy_owner)
		return r;
	return negative_errno(fchownat(fd, "", uid, gid, AT_EMPTY_PATH));
}

static struct timespec time_to_set(struct timespec wanted, int which, int given, int now)
{
	if (which & now)
		return (struct timespec){.tv_nsec = UTIME_NOW};
	return which & given ? wanted : (struct timespec){.tv_nsec = UTIME_OMIT};
}

/* `fd` is an O_PATH descriptor unless `is_handle`. */
static int apply_attributes(const struct view *view, int fd, bool is_handle, const struct stat *now,
			    const struct stat *wanted, int which)
{
	const struct timespec times[] = {
		time_to_set(wanted->st_atim, which, FUSE_SET_ATTR_ATIME, FUSE_SET_ATTR_ATIME_NOW),
		time_to_set(wanted->st_mtim, which, FUSE_SET_ATTR_MTIME, FUSE_SET_ATTR_MTIME_NOW)};
	int r = 0;

	if (which & (FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID))
		r = set_owner(view, fd, wanted, which);
	if (r >= 0 && (which & FUSE_SET_ATTR_MODE))
		r = set_mode(fd, now, wanted->st_mode);
	if (r >= 0 && (which & FUSE_SET_ATTR_SIZE))
		r = negative_errno(is_handle ? ftruncate(fd, wanted->st_size)
					     : truncate(file_fd_path(fd).text, wanted->st_size));
	if (r >= 0 && (times[0].tv_nsec != UTIME_OMIT || times[1].tv_nsec != UTIME_OMIT))
		r = negative_errno(utimensat(fd, "", times, AT_EMPTY_PATH));
	return r;
}

static int set_attributes(struct target *target, const struct stat *wanted, int which,
			  const struct fuse_file_info *file)
{
	int handle = file ? descriptor_of_handle(target->view, file->fh) : -1, r;
	struct host_stat stat;
	_cleanup_close_ int opened = handle < 0 ? change_open_file(target->view, target->node, O_PATH, &stat) : -1;
	int fd = handle < 0 ? opened : handle;

	r = handle < 0 ? opened : host_stat(handle, "", &stat);
	if (r >= 0) {
		r = record_before_change(target->view, target->node, fd,
					 which & FUSE_SET_ATTR_SIZE ? RECORD_CONTENT : RECORD_ATTRIBUTES);
		if (r == 0)
			r = apply_attributes(target->view, fd, handle >= 0, &stat.st, wanted, which);
		record_after_change(target->view, target->node, fd);
	}
	return ops_host_result(target, "setattr", NULL, r);
}

static void op_setattr(fuse_req_t req, fuse_ino_t id, struct stat *wanted, int which, struct fuse_file_info *file)
{
	struct target target;
	int r = ops_target(req, id, "setattr", NEED_WRITE, &target);

	if (r == 0)
		r = decide_modify(target.node->synthetic);
	if (r == 0)
		r = set_attributes(&target, wanted, which, file);
	if (r < 0)
		ops_reply(req, r);
	else
		ops_reply_attributes(req, &target);
}

static void op_fallocate(fuse_req_t req, fuse_ino_t id, int mode, off_t offset, off_t length,
			 struct fuse_file_info *file)
{
	struct target target;
	int fd = writing_fd(req, id, file, &target);

	ops_reply(req, fd < 0 ? fd : negative_errno(fallocate(fd, mode, offset, length)));
}

static void op_copy_file_range(fuse_req_t req, fuse_ino_t from_id, off_t from_offset, struct fuse_file_info *from_file,
			       fuse_ino_t to_id, off_t to_offset, struct fuse_file_info *to_file, size_t length,
			       int flags)
{
	struct target from, to;
	int to_fd = writing_fd(req, to_id, to_file, &to);
	int from_fd = to_fd < 0 ? to_fd : ops_content_fd(req, from_id, from_file, &from);

	reply_written(req, from_fd < 0 ? from_fd
				       : negative_errno(copy_file_range(from_fd, &from_offset, to_fd, &to_offset,
									length < COPY_LIMIT ? length : COPY_LIMIT,
									(unsigned)flags)));
}

void ops_add_write(struct fuse_lowlevel_ops *ops)
{
	ops->write = op_write;
	ops->setattr = op_setattr;
	ops->fallocate = op_fallocate;
	ops->copy_file_range = op_copy_file_range;
}
