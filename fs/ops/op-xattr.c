/* Extended attributes: GETXATTR, LISTXATTR, SETXATTR and REMOVEXATTR. */
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "nodes/locate.h"
#include "ops/changes.h"
#include "ops/once.h"
#include "ops/ops.h"

/* -ENODATA for a node that can have none. */
static int open_target(fuse_req_t req, fuse_ino_t id, const char *op, enum need needed)
{
	struct host_stat stat;
	struct target target;
	int r = ops_target(req, id, op, needed, &target);

	if (r < 0)
		return r;
	if (!decision_shows_xattrs(&target.decision, target.node->type, target.node->synthetic))
		return -ENODATA;
	return (needed == NEED_WRITE ? change_open_file : locate_file)(target.view, target.node, O_PATH, &stat);
}

static void reply_value(fuse_req_t req, const char *value, int length, size_t size)
{
	if (length < 0 || (size && (size_t)length > size))
		ops_reply(req, length < 0 ? length : -ERANGE);
	else if (size)
		fuse_reply_buf(req, value, (size_t)length);
	else
		fuse_reply_xattr(req, (size_t)length);
}

static void op_getxattr(fuse_req_t req, fuse_ino_t id, const char *name, size_t size)
{
	_cleanup_close_ int fd =
		xattr_name_is_allowed(name) ? open_target(req, id, "getxattr", NEED_TRAVERSE) : -ENODATA;
	_cleanup_free_ char *value = xrealloc(NULL, size, 1);

	reply_value(req, value, fd < 0 ? fd : negative_errno(getxattr(file_fd_path(fd).text, name, value, size)), size);
}

static void op_listxattr(fuse_req_t req, fuse_ino_t id, size_t size)
{
	_cleanup_close_ int fd = open_target(req, id, "listxattr", NEED_TRAVERSE);
	_cleanup_free_ char *names = xrealloc(NULL, XATTR_LIST_MAX, 1);
	int length = fd < 0 ? fd : negative_errno(listxattr(file_fd_path(fd).text, names, XATTR_LIST_MAX)), kept = 0;

	for (int at = 0, each; at < length; at += each) {
		each = (int)strlen(names + at) + 1;
		if (xattr_name_is_allowed(names + at)) {
			memmove(names + kept, names + at, (size_t)each);
			kept += each;
		}
	}
	reply_value(req, names, length < 0 && length != -ENODATA ? length : kept, size);
}

static int change_once(struct view *view, int fd, const char *name, const char *value, size_t size, int flags)
{
	struct once once;
	int r;

	if (!once_begin(view, &once))
		return once.result;
	r = negative_errno(value ? setxattr(file_fd_path(fd).text, name, value, size, flags)
				 : removexattr(file_fd_path(fd).text, name));
	/* That is how it fails if a dead worker has done it, but also if it was like this before. */
	once_end(&once, once.in_doubt && r == (value ? -EEXIST : -ENODATA) ? -EIO : r);
	return once.result;
}

/* A NULL `value` removes the attribute. */
static int change(fuse_req_t req, fuse_ino_t id, const char *name, const char *value, size_t size, int flags)
{
	_cleanup_close_ int fd = open_target(req, id, value ? "setxattr" : "removexattr", NEED_WRITE);
	struct view *view = fuse_req_userdata(req);
	const struct node *node = node_get(&view->nodes, id);
	int r;

	if (fd < 0 || !xattr_name_is_allowed(name))
		return fd < 0 && fd != -ENODATA ? fd : -EOPNOTSUPP;
	r = record_before_change(view, node, fd, RECORD_ATTRIBUTES);
	if (r == 0)
		r = change_once(view, fd, name, value, size, flags);
	record_after_change(view, node, fd);
	return r;
}

static void op_setxattr(fuse_req_t req, fuse_ino_t id, const char *name, const char *value, size_t size, int flags)
{
	ops_reply(req, change(req, id, name, value, size, flags));
}

static void op_removexattr(fuse_req_t req, fuse_ino_t id, const char *name)
{
	ops_reply(req, change(req, id, name, NULL, 0, 0));
}

void ops_add_xattr(struct fuse_lowlevel_ops *ops)
{
	ops->getxattr = op_getxattr;
	ops->listxattr = op_listxattr;
	ops->setxattr = op_setxattr;
	ops->removexattr = op_removexattr;
}
