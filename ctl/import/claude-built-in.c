/* What Claude Code adds to sandbox-runtime's rules, whatever the settings say. */
#include <unistd.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "import/built-in.h"
#include "import/claude.h"
#include "repository/discover.h"

int claude_add_built_in(struct runtime *runtime, enum runtime_list list, const char *const *globs)
{
	const char *moved = getenv("CLAUDE_CONFIG_DIR");

	built_in_foreach (glob, globs)
		if (moved && *moved == '/' && path_covers("~/.claude", *glob))
			runtime_add_own(runtime, list, moved, *glob + strlen("~/.claude"));
	return runtime_add_built_in(runtime, list, globs);
}

static void protect_in(struct runtime *runtime, const char *directory, const char *const *names)
{
	built_in_foreach (name, names)
		runtime_add_own(runtime, RUNTIME_DENY_WRITE, directory, *name);
}

static void protect_in_ancestors(struct runtime *runtime, const char *directory)
{
	_cleanup_free_ char *parent = path_parent(directory);

	if (text_equal(directory, "/"))
		return;
	protect_in(runtime, parent, list_claude_names);
	protect_in_ancestors(runtime, parent);
}

static void protect_present(struct runtime *runtime)
{
	built_in_foreach (name, list_claude_read_only_if_present) {
		_cleanup_free_ char *path = path_join(runtime->directory.path, *name);

		if (access(path, F_OK) == 0)
			runtime_add_own(runtime, RUNTIME_DENY_WRITE, path, "");
	}
}

int claude_apply(struct runtime *runtime)
{
	_cleanup_checkout_ struct checkout checkout = {0};
	_cleanup_free_ char *dot_git = path_join(runtime->directory.path, ".git");
	_cleanup_location_ struct location worktrees = {0};
	const char *common_dir;
	bool linked;

	checkout_find(runtime->directory.path, &checkout);
	common_dir = checkout.git_dir ? checkout.common_dir : dot_git;
	linked = checkout.git_dir && !text_equal(checkout.git_dir, common_dir);
	runtime_add_own(runtime, RUNTIME_ALLOW_WRITE, runtime->directory.path, "");
	/* A linked worktree commits to its repository. Its own record is granted inside the read-only ones. */
	if (linked && text_equal(checkout.top, runtime->directory.path)) {
		runtime_add_own(runtime, RUNTIME_ALLOW_WRITE, common_dir, "");
		runtime_add_own(runtime, RUNTIME_ALLOW_WRITE, checkout.git_dir, "");
	}
	protect_in(runtime, common_dir, list_claude_git_names);
	if (linked)
		protect_in(runtime, checkout.git_dir, list_claude_git_names);
	else
		runtime_add_own(runtime, RUNTIME_DENY_WRITE, common_dir, "worktrees");
	strings_add_all(&runtime->names, list_claude_names);
	protect_in_ancestors(runtime, runtime->directory.path);
	protect_present(runtime);
	if (claude_add_built_in(runtime, RUNTIME_DENY_WRITE, list_claude_read_only) < 0 ||
	    claude_add_built_in(runtime, RUNTIME_DENY_ALWAYS, list_claude_denied) < 0 || runtime_apply(runtime) < 0)
		return -1;
	worktrees = location_from_path(common_dir, "worktrees");
	draft_make_read_only(runtime->draft, &worktrees);
	return 0;
}
