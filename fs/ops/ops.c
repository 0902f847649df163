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

int ops_target(fuse_req_t req, fuse_ino_t id, const char *op, enum access needed, struct target *ret)
{
	const struct decision *decision = &ret->decision;

	ret->view = fuse_req_userdata(req);
	ret->node = node_get(&ret->view->nodes, id);
	if (!ret->node)
		return -ESTALE;
	locate_decide(ret->view, ret->node, &ret->decision);
	/* What the view made up for one policy is not the session's under a policy that would show something else. */
	if (decision->access >= needed && ret->node->made > MADE_LINK && decision->rule &&
	    decision->rule->made != ret->node->made)
		return -ESTALE;
	if (decision->access >= needed && !ret->node->made && decision->rule &&
	    decision->rule->kind == RULE_PROJECTION && S_ISREG(ret->node->type))
		return view_refuse(ret->view, op, ret->node, NULL, -EACCES, REASON_OTHER_SESSION, decision->rule);
	if (decision->access >= needed)
		return 0;
	return view_refuse(ret->view, op, ret->node, NULL, needed == ACCESS_WRITE ? decide_write(decision) : -EACCES,
			   decision_reason(decision), decision->rule);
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
