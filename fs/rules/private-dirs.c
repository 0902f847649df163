#include "rules/private-dirs.h"

#include <fcntl.h>

#include "access/tree.h"
#include "base/alloc.h"
#include "base/path.h"

/* Whether any are due is kept in the mode of the session's private directory, where it outlives a worker. */
#define SOME_ARE_DUE S_ISVTX

static bool some_are_due(const struct host *host)
{
	struct stat st;

	return host->private_fd < 0 || (fstat(host->private_fd, &st) == 0 && (st.st_mode & SOME_ARE_DUE));
}

static int set_due(const struct host *host, bool due)
{
	return negative_errno(fchmodat(host->private_fd, ".", 0700 | (due ? SOME_ARE_DUE : 0), 0));
}

static bool starts_as_directory(const struct rules *rules, const struct position *position)
{
	struct decision decision;

	decide_position(rules->tree, position, &decision);
	return decision_is_private(&decision) && decision.exact && !rule_has_wildcard(decision.rule) &&
	       position_host_kind(position) != HOST_OTHER;
}

static bool leads_to_directory(const struct rules *rules, const struct position *position)
{
	if (!position || !position_leads_to_private(position))
		return false;
	position_foreach_child (child, position)
		if (leads_to_directory(rules, child))
			return true;
	return starts_as_directory(rules, position);
}

/* Like mkdir -p, but the session may have left a link or a file on the way, and then that stays. */
static int make_directory(const struct host *host, const struct position *position)
{
	_cleanup_free_ char *path = position_path(position->parent);
	_cleanup_close_ int fd = host_open_path(host, true, path, O_PATH | O_DIRECTORY);
	const char *name = position_name(position);
	int r = fd;

	if (fd == -ENOENT && position->parent->parent && (r = make_directory(host, position->parent)) == 0)
		r = fd = host_open_path(host, true, path, O_PATH | O_DIRECTORY);
	if (r >= 0)
		r = negative_errno(mkdirat(fd, name, 0755));
	if (r == 0 && host->user.is_policy_owner)
		r = negative_errno(fchownat(fd, name, host->user.uid, host->user.gid, AT_SYMLINK_NOFOLLOW));
	return r == -EEXIST || r == -ELOOP || r == -ENOTDIR || r == -EACCES || r == -ENOENT ? 0 : r;
}

static int make_all(const struct rules *rules, const struct host *host, const struct position *position)
{
	int r = position->parent && starts_as_directory(rules, position) ? make_directory(host, position) : 0;

	position_foreach_child (child, position)
		if (r == 0 && position_leads_to_private(child))
			r = make_all(rules, host, child);
	return r;
}

int private_dirs_begin(const struct rules *rules, const struct host *host)
{
	int r = host->private_fd < 0 ? host->private_fd : set_due(host, true);

	for (const struct rule *rule = rules->tree->rules; r == 0 && rule; rule = rule->next)
		if (rule->kind == RULE_PRIVATE && rule->prefers_native && rule->end->literal)
			r = make_all(rules, host, rule->end);
	return r;
}

bool private_dirs_due(const struct rules *rules, const struct host *host, const struct decision *decision)
{
	_cleanup_free_ char *path = NULL;
	_cleanup_close_ int fd = -1;

	if (!decision_is_private(decision) || !leads_to_directory(rules, decision->position) || !some_are_due(host))
		return false;
	path = position_path(decision->position);
	fd = host_open_path(host, true, path, O_PATH | O_NOFOLLOW);
	return fd == -ENOENT;
}

void private_dirs_before_lookup(const struct rules *rules, const struct host *host, const struct decision *decision)
{
	if (private_dirs_due(rules, host, decision))
		make_directory(host, decision->position);
}

void private_dirs_before_listing(const struct rules *rules, const struct host *host, const struct decision *directory)
{
	if (!directory->position || !position_leads_to_private(directory->position))
		return;
	position_foreach_child (position, directory->position) {
		_cleanup_free_ char *path = position_leads_to_private(position) ? position_path(position) : NULL;
		struct decision child;

		if (!path)
			continue;
		decide_child(rules->tree, directory, position_name(position), &child);
		probe_decision(rules, host, path, &child);
		private_dirs_before_lookup(rules, host, &child);
	}
}

int private_dirs_before_change(const struct rules *rules, const struct host *host, const struct decision *decision)
{
	int r;

	if (!decision_is_private(decision) || !leads_to_directory(rules, decision->position) || !some_are_due(host))
		return 0;
	r = make_all(rules, host, tree_root(rules->tree));
	return r < 0 ? r : set_due(host, false);
}
