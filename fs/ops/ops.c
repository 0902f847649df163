#include "ops/ops.h"

#include <linux/fuse.h>

#include "cache/lifetime.h"
#include "channel/channel.h"
#include "nodes/locate.h"
#include "nodes/refusals.h"

int ops_refuse(struct view *view, const char *op, const struct node *node, const char *name, int error,
	       enum reason reason, const struct rule *rule)
{
	if (!rule_is_unlogged(rule) && !task_is_cancelled())
		refusals_add(view->refusals, op, locate_path(view, node, name), -error, reason, rule);
	return error;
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
	if (r == 0 && node_is_outdated(ret->node, &ret->decision)) {
		/* After ESTALE, open() looks the name up again, and finds what is approved now. */
		if (channel_opcode(ret->view) == FUSE_OPEN)
			return -ESTALE;
		r = -EACCES;
		reason = REASON_DIGEST_MISMATCH;
	}
	if (r == 0 || reason == REASON_MISSING)
		return r;
	return ops_refuse(ret->view, op, ret->node, NULL, r, reason, ret->decision.rule);
}

int ops_host_result(const struct target *target, const char *op, const char *name, int result)
{
	if (result != -EACCES)
		return result;
	return ops_refuse(target->view, op, target->node, name, result, REASON_HOST_PERMISSIONS, target->decision.rule);
}

void ops_reply_entry(fuse_req_t req, struct view *view, const struct fuse_entry_param *entry)
{
	if (fuse_reply_entry(req, entry) == -ENOENT && entry->ino)
		node_forget(view, node_get(&view->nodes, entry->ino), 1);
}
