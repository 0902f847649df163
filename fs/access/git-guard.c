#include "access/git-guard.h"

#include <fnmatch.h>

#include "access/entry.h"
#include "access/tree.h"
#include "base/cleanup.h"
#include "base/text.h"

/*
 * git's temporary files and a fetch's .keep file match nothing here. An object's name is a hash of its content, so
 * replacing one loses nothing.
 */
static const struct git_guard guards[] = {
	/* prune, repack -d */
	{"objects/[0-9a-f][0-9a-f]/[0-9a-f]*", GIT_REMOVE, GIT_BASIS_ROOTS},
	{"objects/pack/[!.]*.pack", GIT_REMOVE, GIT_BASIS_ROOTS},
	{"objects/pack/[!.]*.idx", GIT_REMOVE, GIT_BASIS_ROOTS},
	{"objects/pack/[!.]*.mtimes", GIT_REMOVE, GIT_BASIS_ROOTS},
	{"objects/pack/[!.]*.promisor", GIT_REMOVE, GIT_BASIS_ROOTS},
	/* prune also drops the boundaries of shallow history that it did not reach. */
	{"shallow", GIT_REMOVE | GIT_SHORTEN, GIT_BASIS_ROOTS},
	/* reflog expire drops what no ref reaches from a log of HEAD, and what its own ref does not from any other. */
	{"logs/HEAD", GIT_SHORTEN, GIT_BASIS_ROOTS},
	{"worktrees/*/logs/HEAD", GIT_SHORTEN, GIT_BASIS_ROOTS},
	{"logs/refs/*", GIT_SHORTEN, GIT_BASIS_OWN_REF},
	/* pack-refs removes the loose refs that it packed, and a new loose ref overrides a packed one. */
	{"refs/*", GIT_REMOVE | GIT_CREATE, GIT_BASIS_PACKED_REFS},
	/* worktree prune, worktree remove */
	{"worktrees/*", GIT_REMOVE, GIT_BASIS_WORKTREE},
};

/* clang-format off */
const char *const git_roots[] = {
	GIT_HEAD, "index", "refs", GIT_PACKED_REFS, "reftable", "logs", GIT_WORKTREES, "rebase-apply", "rebase-merge",
	"shallow", "info/grafts",
	/* It says how long things are kept. */
	"config",
	/* Sample names: a rule that diverts new packs would leave the host without the objects that went into them. */
	"objects/pack/pack-0.pack", "objects/pack/pack-0.idx",
	GIT_OBJECTS, NULL};
/* clang-format on */

bool git_may_guard(const char *path)
{
	for (const char *at = path; (at = strchr(at, '/'));) {
		at++;
		for (const struct git_guard *guard = guards; guard < guards + COUNT_OF(guards); guard++)
			if (*at == *guard->pattern && !strncmp(at, guard->pattern, strcspn(guard->pattern, "/")))
				return true;
	}
	return false;
}

const struct git_guard *git_next_guard(const char *inside, enum git_change change, const struct git_guard *previous)
{
	/* A lock that could not be removed would block every later git. */
	if (text_ends_with(inside, ".lock"))
		return NULL;
	for (const struct git_guard *guard = previous ? previous + 1 : guards; guard < guards + COUNT_OF(guards);
	     guard++)
		if ((guard->changes & change) && fnmatch(guard->pattern, inside, 0) == 0)
			return guard;
	return NULL;
}

bool decision_misleads_git(const struct decision *path, enum host_kind found)
{
	const struct rule *rule = path->rule;

	/* It lists only the way to a grant, so each name in it has to be asked about. */
	if (path->access == ACCESS_ANCESTOR && found == HOST_DIRECTORY)
		return false;
	if (path->access == ACCESS_ANCESTOR && found == HOST_LINK)
		return !decision_needs_host(path);
	if (rule_is(rule, RULE_BIND))
		return rule->source != rule->end;
	/* What git writes there does not reach the host, even where the host has nothing yet. */
	if (decision_is_private(path) || rule_is(rule, RULE_SCRATCH))
		return true;
	return found != HOST_MISSING && !decision_may_read(path);
}
