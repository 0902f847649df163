/* Names and attributes: LOOKUP, FORGET, GETATTR, STATX, ACCESS and STATFS. */
#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "cache/attributes.h"
#include "cache/lifetime.h"
#include "cache/refresh.h"
#include "cache/replaced.h"
#include "cache/watch.h"
#include "channel/channel.h"
#include "channel/newer-opcodes.h"
#include "nodes/descriptors.h"
#include "nodes/locate.h"
#include "ops/ops.h"
#include "ops/snapshots.h"
#include "ops/verified.h"

static void probe(struct view *view, struct node *parent, const char *name, struct decision *decision,
		  struct view_entry *ret)
{
	locate_decide(view, parent, decision);
	locate_decide_child(view, parent, decision, name, decision);
	if (decision_needs_host(decision))
		watch_directory(view, parent, true);
	locate_probe(view, parent, name, decision, ret);
}

static void reply_failure(fuse_req_t req, struct node *parent, const char *name, const struct decision *decision,
			  const struct view_entry *entry)
{
	struct view *view = fuse_req_userdata(req);
	struct fuse_entry_param missing;

	if (entry_is_refusal(entry))
		ops_reply(req, ops_refuse(view, "lookup", parent, name, entry->error, entry->reason, decision->rule));
	else if (entry->error == -ENOENT && attributes_publish_missing(view, parent, name, decision, &missing))
		fuse_reply_entry(req, &missing);
	else
		ops_reply(req, entry->error);
}

static int publish(struct view *view, struct node *parent, const char *name, const struct decision *decision,
		   struct view_entry *entry, struct fuse_entry_param *ret)
{
	_cleanup_close_ int fd = replaced_open(view, parent, name, decision, entry);
	struct node *node = attributes_publish(view, parent, name, decision, entry, ret);

	if (node && fd >= 0)
		replaced_hold(view, node, take_fd(&fd));
	return node ? 0 : -ENFILE;
}

static void op_lookup(fuse_req_t req, fuse_ino_t id, const char *name)
{
	struct view *view = fuse_req_userdata(req);
	struct node *parent = node_get(&view->nodes, id);
	struct fuse_entry_param reply;
	struct decision decision;
	struct view_entry entry;
	int r;

	/* The kernel resolves these two itself. Taken as names, they would be checked as one place and open another. */
	if (!parent || !strcmp(name, ".") || !strcmp(name, "..")) {
		ops_reply(req, -ESTALE);
		return;
	}
	probe(view, parent, name, &decision, &entry);
	/* The kernel does not cache these answers, so here a skill that the manifest has just named opens at once. */
	if ((entry_is_refusal(&entry) || decision_is_uncached(&decision) || decision.verified) &&
	    refresh_catch_up(view))
		probe(view, parent, name, &decision, &entry);
	if (entry.error) {
		reply_failure(req, parent, name, &decision, &entry);
		return;
	}
	if (decision_is_snapshot(&decision))
		r = snapshot_publish(view, parent, name, &decision, fuse_req_ctx(req)->pid, &entry, &reply);
	else if (entry.synthetic == SYNTHETIC_VERIFIED)
		r = verified_publish(view, parent, name, &decision, &entry, &reply);
	else
		r = publish(view, parent, name, &decision, &entry, &reply);
	if (r == -EINPROGRESS)
		fuse_reply_none(req);
	else if (r < 0)
		ops_reply(req, r);
	else
		ops_reply_entry(req, view, &reply);
}

static void op_forget_multi(fuse_req_t req, size_t count, struct fuse_forget_data *forgets)
{
	struct view *view = fuse_req_userdata(req);

	for (size_t i = 0; i < count; i++) {
		struct node *node = node_get(&view->nodes, forgets[i].ino);

		if (node)
			node_forget(view, node, forgets[i].nlookup);
	}
	fuse_reply_none(req);
}

static void op_forget(fuse_req_t req, fuse_ino_t id, uint64_t count)
{
	op_forget_multi(req, 1, &(struct fuse_forget_data){id, count});
}

static int stat_directory(struct target *target, struct host_stat *ret)
{
	struct view *view = target->view;
	struct node *node = target->node, *parent = node_parent(&view->nodes, node);
	struct view_entry entry;

	/* One that the session has removed can still be its working directory. */
	if (!node->attached) {
		*ret = (struct host_stat){.st = {.st_mode = S_IFDIR | 0755,
						 .st_uid = view->host.user.uid,
						 .st_gid = view->host.user.gid,
						 .st_dev = node->device,
						 .st_ino = node->inode}};
		return 0;
	}
	if (decision_may_read(&target->decision) && decision_needs_host(&target->decision))
		watch_directory(view, node, true);
	locate_probe(view, parent ? parent : node, node_name(&view->nodes, node), &target->decision, &entry);
	if (entry_type(&entry) != S_IFDIR)
		return entry.error && entry.error != -ENOENT ? entry.error : -ESTALE;
	node->synthetic = (uint8_t)entry.synthetic;
	*ret = entry.stat;
	return 0;
}

static int stat_node(struct target *target, struct host_stat *ret)
{
	int held = descriptor_any(target->view, target->node);
	_cleanup_close_ int fd = -1;

	*ret = (struct host_stat){0};
	if (S_ISDIR(target->node->type) && !(target->node->removed && held >= 0))
		return stat_directory(target, ret);
	/* The approved bytes outlast their file, and then get a made-up mode and time. */
	if (target->node->synthetic == SYNTHETIC_VERIFIED) {
		fd = verified_open_unchecked(target->view, target->node, O_PATH);
		return fd < 0 ? 0 : host_stat(fd, "", ret);
	}
	if (held >= 0)
		return host_stat(held, "", ret);
	if (target->node->synthetic)
		return synthetic_has_content(target->node->synthetic) ? -ESTALE : 0;
	fd = locate_file(target->view, target->node, O_PATH, ret);
	return fd < 0 ? fd : 0;
}

void ops_reply_attributes(fuse_req_t req, struct target *target)
{
	struct host_stat stat;
	struct stat st;
	int r = stat_node(target, &stat);
	double timeout;

	if (r < 0) {
		ops_reply(req, r);
		return;
	}
	timeout = attributes_present(target->view, target->node, &target->decision, &stat, &st);
	if (channel_opcode(target->view) == OPCODE_STATX)
		reply_statx(req, &st, stat.has_btime && !target->node->synthetic ? &stat.btime : NULL, timeout);
	else
		fuse_reply_attr(req, &st, timeout);
}

static void op_getattr(fuse_req_t req, fuse_ino_t id, _unused_ struct fuse_file_info *file)
{
	const struct node *node = node_get(&((struct view *)fuse_req_userdata(req))->nodes, id);
	struct target target;
	int r = ops_target(req, id, "stat", node ? need_for_stat(node->type, node->synthetic) : NEED_READ, &target);

	if (r < 0)
		ops_reply(req, r);
	else
		ops_reply_attributes(req, &target);
}

static int check_access(struct target *target, int mask)
{
	_cleanup_close_ int fd = -1;
	struct host_stat stat;
	int r = decide_access(&target->decision, target->node->synthetic, mask);

	if (r < 0 || (target->node->synthetic && target->node->synthetic != SYNTHETIC_VERIFIED))
		return r;
	fd = target->node->synthetic ? verified_open_unchecked(target->view, target->node, O_PATH)
				     : locate_file(target->view, target->node, O_PATH, &stat);
	return fd < 0 ? fd : negative_errno(faccessat(fd, "", mask, AT_EMPTY_PATH | AT_EACCESS));
}

static void op_access(fuse_req_t req, fuse_ino_t id, int mask)
{
	struct target target;
	int r = ops_target(req, id, "access", NEED_TRAVERSE, &target);

	ops_reply(req, r < 0 ? r : check_access(&target, mask));
}

static void op_statfs(fuse_req_t req, fuse_ino_t id)
{
	struct statvfs fs = {.f_bsize = 4096, .f_frsize = 4096, .f_namemax = NAME_MAX};
	_cleanup_close_ int fd = -1;
	struct host_stat stat;
	struct target target;
	int r = ops_target(req, id, "statfs", NEED_TRAVERSE, &target);

	if (r == 0 && !target.node->synthetic && decision_may_read(&target.decision)) {
		fd = locate_file(target.view, target.node, O_PATH, &stat);
		r = fd < 0 ? fd : negative_errno(fstatvfs(fd, &fs));
	}
	if (r < 0)
		ops_reply(req, r);
	else
		fuse_reply_statfs(req, &fs);
}

void ops_add_lookup(struct fuse_lowlevel_ops *ops)
{
	ops->lookup = op_lookup;
	ops->forget = op_forget;
	ops->forget_multi = op_forget_multi;
	ops->getattr = op_getattr;
	ops->access = op_access;
	ops->statfs = op_statfs;
}
