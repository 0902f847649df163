#include "ops/ops.h"

#include "nodes/locate.h"

struct fuse_lowlevel_ops ops_table(const struct view *view)
{
	struct fuse_lowlevel_ops ops = {0};

	ops_add_lookup(&ops);
	ops_add_read(&ops);
	ops_add_list(&ops);
	ops_add_xattr(&ops);
	if (view->writable) {
		ops_add_open(&ops);
		ops_add_write(&ops);
		ops_add_names(&ops);
		ops_add_rename(&ops);
		ops_add_lock(&ops);
	}
	return ops;
}

int ops_target(fuse_req_t req, fuse_ino_t id, const char *op, enum need needed, struct target *ret)
{
	enum reason reason;
	int r;

	ret->view = fuse_req_userdata(req);
	ret->node = node_get(&ret->view->nodes, id);
	if (!ret->node)
		return -ESTALE;
	locate_decide(ret->view, ret->node, &ret->decision);
	r = decide_node(&ret->decision, needed, ret->node->type, ret->node->synthetic, &reason);
	if (r == 0 || reason == REASON_MISSING)
		return r;
	return view_refuse(ret->view, op, ret->node, NULL, r, reason, ret->decision.rule);
}

int ops_host_result(const struct target *target, const char *op, const char *name, int result)
{
	if (result != -EACCES)
		return result;
	return view_refuse(target->view, op, target->node, name, result, REASON_HOST_PERMISSIONS,
			   target->decision.rule);
}

void ops_reply_entry(fuse_req_t req, struct view *view, const struct fuse_entry_param *entry)
{
	if (fuse_reply_entry(req, entry) == -ENOENT && entry->ino)
		view_forget(view, node_get(&view->nodes, entry->ino), 1);
}
