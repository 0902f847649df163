#include "ops/git-changes.h"

#include "nodes/locate.h"

/* The change's path on the host if a guard could apply to it, or NULL. */
static const char *guarded_path(const struct change *change)
{
	const char *path = locate_path(change->parent.view, change->parent.node, change->name);

	return !decision_is_private(&change->decision) && git_may_guard(path) ? path : NULL;
}

static int guard(fuse_req_t req, const struct change *change, const char *path, enum git_change kind)
{
	struct view *view = change->parent.view;
	const struct git_probe probe = {view->rules, &view->host, &view->git_memo, fuse_req_ctx(req)->pid};

	if (!git_change_is_unsafe(&probe, path, kind, NULL))
		return 0;
	/* The session can read the log, so it gets neither the hidden name nor the rule, which may spell that name. */
	return ops_refuse(view, change->op, change->parent.node, change->name, -EACCES, REASON_HIDDEN_FROM_GIT, NULL);
}

int change_guard_removal(fuse_req_t req, const struct change *change)
{
	const char *path = guarded_path(change);

	return path ? guard(req, change, path, GIT_REMOVE) : 0;
}

int change_guard_rename(fuse_req_t req, const struct change *from, const struct change *to)
{
	int r = change_guard_removal(req, from);
	const char *path = r < 0 ? NULL : guarded_path(to);
	struct host_stat old, new;

	if (!path || host_stat(from->dir_fd, from->name, &new) < 0)
		return r;
	if (host_stat(to->dir_fd, to->name, &old) < 0)
		return guard(req, to, path, GIT_CREATE);
	return new.st.st_size < old.st.st_size ? guard(req, to, path, GIT_SHORTEN) : 0;
}
