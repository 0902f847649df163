#include "rules/probe.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include "access/existence.h"
#include "access/spelling.h"
#include "base/alloc.h"
#include "base/case.h"
#include "base/file.h"
#include "base/path.h"

static void find_session_user(const struct spec *spec, struct session_user *ret)
{
	int count = getgroups(0, NULL);

	ret->uid = geteuid();
	ret->gid = getegid();
	ret->is_policy_owner = policy_owner(spec->policy, &ret->uid, &ret->gid);
	ret->in_user_namespace = !ret->is_policy_owner && ret->uid != 0 && !spec->shared;
	ret->groups = xcalloc(count > 0 ? (size_t)count : 0, sizeof(*ret->groups));
	ret->group_count = getgroups(count, ret->groups);
}

void host_attach(const struct spec *spec, struct host *ret)
{
	_cleanup_free_ char *private_dir = spec_private_dir(spec);

	*ret = (struct host){negative_errno(open("/", O_PATH | O_DIRECTORY | O_CLOEXEC)), .private_fd = -ENOENT};
	if (json_object_get(spec->policy, "private"))
		ret->private_fd = negative_errno(open(private_dir, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
	find_session_user(spec, &ret->user);
	ret->caller_uid = ret->user.uid;
	ret->caller_gid = ret->user.gid;
}

void host_detach(struct host *host)
{
	close_fd(&host->root_fd);
	close_fd(&host->private_fd);
	free(TAKE(host->user.groups));
}

int host_open_path(const struct host *host, bool is_private, const char *path, int flags)
{
	int root_fd = is_private ? host->private_fd : host->root_fd;

	return root_fd < 0 ? root_fd : host_open(root_fd, path + 1, flags);
}

static int stat_entry(const struct rules *rules, int dir_fd, const char *name, struct host_stat *ret)
{
	int r = dir_fd < 0 ? dir_fd : host_stat(dir_fd, name, ret);

	/* The decision knows isoview's directories by their paths; a bind mount on the host gives them others. */
	for (size_t i = 0; r == 0 && i < COUNT_OF(rules->reserved); i++)
		if (rules->reserved[i].st.st_mode && host_same_file(ret, &rules->reserved[i]))
			r = -EDEADLK;
	return r;
}

/* Root's server can search every directory, and must not lend that to the session. For any other, the kernel checks. */
static bool caller_may_search(const struct host *host, int dir_fd)
{
	struct stat st;

	if (geteuid() != 0)
		return true;
	if (fstat(dir_fd, &st) < 0)
		return false;
	return decide_search(&host->user, host->caller_uid, host->caller_gid, &st,
			     st.st_uid != host->caller_uid &&
				     getxattr(file_fd_path(dir_fd).text, "system.posix_acl_access", NULL, 0) > 0);
}

static enum host_kind look_up(const struct rules *rules, const struct host *host, const char *path)
{
	_cleanup_free_ char *copy = xstrdup(path);
	_cleanup_close_ int held = -1;
	int dir_fd = host->root_fd;
	char *rest = copy;

	for (char *name = path_next(&rest), *next; name; name = next) {
		struct host_stat stat;
		int r = caller_may_search(host, dir_fd) ? stat_entry(rules, dir_fd, name, &stat) : -EACCES;

		if (r < 0)
			return r == -ENOENT ? HOST_MISSING : HOST_INACCESSIBLE;
		next = path_next(&rest);
		if (!next)
			return S_ISDIR(stat.st.st_mode)   ? HOST_DIRECTORY
			       : S_ISLNK(stat.st.st_mode) ? HOST_LINK
							  : HOST_OTHER;
		dir_fd = host_open(dir_fd, name, O_PATH | O_DIRECTORY);
		close_fd(&held);
		held = dir_fd;
		if (dir_fd < 0)
			break;
	}
	return HOST_INACCESSIBLE;
}

/* A directory that is still to be made will be like the one that it is made in. */
static bool parent_ignores_case(const struct host *host, const char *path)
{
	_cleanup_free_ char *parent = path_parent(path);
	_cleanup_close_ int fd = host_open_path(host, false, parent, O_PATH | O_DIRECTORY);

	if ((fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP) && parent[1])
		return parent_ignores_case(host, parent);
	return fd < 0 || case_is_ignored_in(fd);
}

void probe_decision(const struct rules *rules, const struct host *host, const char *path, struct decision *decision)
{
	if (decision->doubtful_spelling && parent_ignores_case(host, path))
		spelling_refuse(decision);
	if (decision->access == ACCESS_UNKNOWN)
		decide_with_host(decision, look_up(rules, host, path));
}

void probe_decide_path(const struct rules *rules, const struct host *host, const char *path, struct decision *ret)
{
	_cleanup_free_ char *copy = xstrdup(path);
	_cleanup_buffer_ struct buffer walked = {0};

	decide_root(rules->tree, ret);
	component_foreach (name, copy) {
		buffer_printf(&walked, "/%s", name);
		decide_child(rules->tree, ret, name, ret);
		probe_decision(rules, host, walked.data, ret);
	}
}

void entry_probe(const struct rules *rules, const struct decision *decision, int dir_fd, const char *name,
		 struct view_entry *ret)
{
	*ret = (struct view_entry){0};
	decide_entry(decision, name, decision_needs_host(decision) ? stat_entry(rules, dir_fd, name, &ret->stat) : 0,
		     ret);
}
