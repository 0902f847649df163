#include "repository/protect.h"

#include <dirent.h>
#include <limits.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "repository/git-config.h"
#include "repository/includes.h"
#include "repository/real-path.h"

/* git's own limit. */
#define INCLUDE_DEPTH_LIMIT 10
/* Components of one path that is followed, and of all together. */
#define DEPTH_LIMIT 128
#define TOTAL_LIMIT 200000

/* In any git directory, beside its configuration and hooks. Whole, so that what is added later is covered too. */
static const char *const followed[] = {
	"commondir", "gitdir", "modules", "worktrees", "branches", "remotes", "objects/info/alternates"};

/* The main worktree has no record of its own: its state lies in the common directory. */
static const char *const main_worktree_state[] = {
	"HEAD",        "HEAD.lock",      "index",         "index.lock",          "logs/HEAD",        "ORIG_HEAD",
	"FETCH_HEAD",  "MERGE_HEAD",     "MERGE_MSG",     "MERGE_AUTOSTASH",     "CHERRY_PICK_HEAD", "REVERT_HEAD",
	"REBASE_HEAD", "BISECT_LOG",     "BISECT_START",  "rebase-apply",        "rebase-merge",     "sequencer",
	"refs/bisect", "refs/rewritten", "refs/worktree", "info/sparse-checkout"};

static void protect_worktree(struct protection *protection, const char *top);
static void protect_git_dir(struct protection *protection, const char *git_dir, const char *top);

static void fail(struct protection *protection, int cause, const char *path)
{
	if (protection->err->code)
		return;
	error_set_errno(protection->err, ERR_REPOSITORY_UNREADABLE, cause, "cannot read %s, to find what git would run",
			path);
}

/* A session may have written `file`, so the work that it causes is bounded. False after any failure. */
static bool may_follow(struct protection *protection, const char *file, const char *path)
{
	size_t depth = 1;

	for (const char *at = path; *at; at++)
		depth += *at == '/';
	protection->components += depth;
	if (depth > DEPTH_LIMIT || strlen(path) >= PATH_MAX)
		fail(protection, -ENAMETOOLONG, file);
	else if (protection->components > TOTAL_LIMIT)
		fail(protection, -EFBIG, file);
	return !protection->err->code;
}

void protect_path(struct protection *protection, const char *directory, const char *path)
{
	strings_push(&protection->read_only, real_path(directory, path, &protection->read_only));
}

/* Adds the paths of the entries that have this d_type. */
static void list_directory(struct protection *protection, const char *path, unsigned char type, struct strings *out)
{
	DIR *directory = opendir(path);

	if (!directory && errno != ENOENT && errno != ENOTDIR)
		fail(protection, errno, path);
	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if ((entry->d_type == type || entry->d_type == DT_UNKNOWN) && !text_is_listed(". ..", entry->d_name))
			strings_push(out, path_join(path, entry->d_name));
	if (directory)
		closedir(directory);
}

/* A hook is often a link to a script in the worktree. */
static void protect_hooks(struct protection *protection, const char *directory, const char *path)
{
	_cleanup_free_ char *hooks = NULL;
	_cleanup_strings_ struct strings links = {0};

	if (!may_follow(protection, directory, path))
		return;
	hooks = real_path(directory, path, &protection->read_only);
	strings_add(&protection->read_only, hooks);
	/* Outside its grants a session cannot have taken the permission away: that is another user's directory. */
	if (access(hooks, R_OK) == 0 || path_covers(protection->checkout->top ? protection->checkout->top : "/", hooks))
		list_directory(protection, hooks, DT_LNK, &links);
	for (size_t i = 0; i < links.count && may_follow(protection, hooks, links.items[i]); i++)
		protect_path(protection, "/", links.items[i]);
}

static bool names_hooks(const struct git_setting *setting)
{
	return git_setting_is(setting, "core", "hookspath") ||
	       (git_setting_is(setting, "core", "fsmonitor") && strchr(setting->value, '/'));
}

static bool names_user_file(const struct git_setting *setting)
{
	return git_setting_is(setting, "core", "excludesfile") || git_setting_is(setting, "core", "attributesfile");
}

struct config_scope {
	bool is_users;         /* not a repository's */
	bool applies;          /* it is the user's, and git reads it in the session's checkout */
	struct strings *hooks; /* gets the relative paths of hooks */
	unsigned depth;
};

static void protect_config(struct protection *protection, const char *directory, const char *name,
			   struct config_scope scope);

static void follow_setting(struct protection *protection, const char *file, const struct git_setting *setting,
			   struct config_scope scope)
{
	_cleanup_free_ char *directory = path_parent(file);
	_cleanup_free_ char *path = NULL;

	if (!include_is(setting) && !names_hooks(setting) && !names_user_file(setting))
		return;
	if (!may_follow(protection, file, setting->value))
		return;
	path = include_expand_home(setting->value, protection->home);
	if (include_is(setting)) {
		_cleanup_free_ char *included = *path == '/' ? xstrdup(path) : path_join(directory, path);

		scope.depth++;
		scope.applies = scope.applies &&
				include_may_apply(setting, directory, protection->home, protection->checkout->git_dir);
		if (scope.applies)
			strings_add(&protection->named, file, included);
		/* Whatever its condition says: a session can change the branch, for one. */
		protect_config(protection, "/", included, scope);
		return;
	}
	if (scope.applies && *path == '/')
		strings_add(&protection->named, file, path);
	if (names_hooks(setting) && *path == '/')
		protect_hooks(protection, "/", path);
	else if (names_hooks(setting))
		strings_add(scope.hooks, path);
}

static void protect_config(struct protection *protection, const char *directory, const char *name,
			   struct config_scope scope)
{
	_cleanup_free_ char *file = *name == '/' ? xstrdup(name) : path_join(directory, name);
	_cleanup_free_ char *real = real_path("/", file, &protection->read_only);
	_cleanup_git_config_ struct git_config config = {0};
	int r;

	/* The lock is the next version. A session that opened it, or linked to it, could write to that. */
	strings_push(&protection->read_only, xasprintf("%s.lock", real));
	strings_add(&protection->read_only, real);
	if (scope.depth > INCLUDE_DEPTH_LIMIT || !may_follow(protection, file, file))
		return;
	r = git_config_read(file, &config);
	/* git goes on without a file of the user's that it may not read. */
	if (r < 0 && !(r == -EACCES && scope.is_users))
		fail(protection, r, file);
	for (size_t i = 0; i < config.count; i++)
		follow_setting(protection, file, &config.settings[i], scope);
}

static void protect_user_config(struct protection *protection)
{
	const struct config_scope scope = {.is_users = true, .applies = true, .hooks = &protection->user_hooks};
	const char *const files[][2] = {
		{"/etc", "gitconfig"},
		{protection->home, ".gitconfig"},
		{protection->home, ".config/git/config"},
		{getenv("XDG_CONFIG_HOME"), "git/config"},
		{"/", getenv("GIT_CONFIG_SYSTEM")},
		{"/", getenv("GIT_CONFIG_GLOBAL")},
	};

	for (size_t i = 0; i < COUNT_OF(files); i++)
		if (files[i][0] && *files[i][0] == '/' && files[i][1] && *files[i][1])
			protect_config(protection, files[i][0], files[i][1], scope);
}

/* A submodule's name may have slashes, so its git directory can lie at any depth. */
static void protect_modules(struct protection *protection, const char *directory, bool writable)
{
	_cleanup_strings_ struct strings found = {0};

	list_directory(protection, directory, DT_DIR, &found);
	for (size_t i = 0; i < found.count; i++) {
		_cleanup_free_ char *top = git_dir_worktree(found.items[i], NULL);

		if (!git_dir_exists(found.items[i])) {
			protect_modules(protection, found.items[i], writable);
			continue;
		}
		if (writable)
			strings_add(&protection->kept_writable, found.items[i]);
		protect_git_dir(protection, found.items[i], top);
	}
}

/* Also those that are not checked out, or that have their git directory in the worktree. */
static void protect_listed_submodules(struct protection *protection, const char *top)
{
	_cleanup_free_ char *file = path_join(top, ".gitmodules");
	_cleanup_git_config_ struct git_config config = {0};
	int r = git_config_read(file, &config);

	if (r < 0 && path_covers(protection->checkout->top, top))
		fail(protection, r, file);
	for (size_t i = 0; i < config.count; i++) {
		const struct git_setting *setting = &config.settings[i];
		_cleanup_free_ char *path = NULL;

		if (!git_setting_is(setting, "submodule", "path") || !may_follow(protection, file, setting->value))
			continue;
		path = real_path(top, setting->value, NULL);
		if (path_covers(top, path) && !text_equal(top, path) && may_follow(protection, file, path))
			protect_worktree(protection, path);
	}
}

/* Whether the git directory is that of the session's worktree, or of a submodule of that. */
static bool is_sessions(const struct protection *protection, const char *git_dir)
{
	return text_equal(git_dir, protection->checkout->git_dir) ||
	       strings_contain(&protection->kept_writable, git_dir) ||
	       (text_ends_with(git_dir, "/.git") && path_covers(protection->checkout->top, git_dir));
}

/* Unless .git is the git directory itself. */
static void protect_dot_git(struct protection *protection, const char *top)
{
	_cleanup_free_ char *dot_git = path_join(top, ".git");
	_cleanup_free_ char *git_dir = git_dir_of(top, &protection->read_only);

	if (!text_equal(git_dir, dot_git) || !git_dir_exists(git_dir))
		strings_add(&protection->read_only, dot_git);
	/* It may be a link to a .git file. */
	if (!text_equal(git_dir, dot_git) && !git_dir_exists(dot_git))
		protect_path(protection, top, ".git");
}

/* What belongs to one worktree. `top` may be NULL. `shared_hooks` are the relative paths in the common configuration.
 */
static void protect_one(struct protection *protection, const char *git_dir, const char *top,
			const struct strings *shared_hooks)
{
	_cleanup_free_ char *modules = path_join(git_dir, "modules");
	_cleanup_strings_ struct strings hooks = {0};
	const struct strings *lists[] = {&protection->user_hooks, shared_hooks, &hooks};

	for (size_t i = 0; i < COUNT_OF(followed); i++)
		protect_path(protection, git_dir, followed[i]);
	protect_config(protection, git_dir, "config.worktree", (struct config_scope){.hooks = &hooks});
	/* git runs most hooks in the worktree, and those of a push in the git directory. */
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		for (size_t k = 0; k < lists[i]->count; k++) {
			protect_hooks(protection, git_dir, lists[i]->items[k]);
			if (top)
				protect_hooks(protection, top, lists[i]->items[k]);
		}
	}
	protect_modules(protection, modules, is_sessions(protection, git_dir));
	if (top) {
		/* Once .git/HEAD is damaged, git would take a worktree that has a HEAD for the git directory. */
		strings_push(&protection->read_only, path_join(top, "HEAD"));
		protect_dot_git(protection, top);
		protect_listed_submodules(protection, top);
	}
}

/* A repository with all its worktrees. `top` is the main one, or NULL. */
static void protect_git_dir(struct protection *protection, const char *git_dir, const char *top)
{
	_cleanup_free_ char *worktrees = path_join(git_dir, "worktrees");
	_cleanup_strings_ struct strings hooks = {0};
	_cleanup_strings_ struct strings records = {0};
	/* A planted .git file that leads here first must not stand in for the real worktree. */
	_cleanup_free_ char *visit = xasprintf("%s/%s", git_dir, top ? top : "");

	if (protection->err->code || strings_contain(&protection->visited, visit))
		return;
	strings_add(&protection->visited, visit);
	protect_config(protection, git_dir, "config", (struct config_scope){.hooks = &hooks});
	protect_hooks(protection, git_dir, "hooks");
	protect_one(protection, git_dir, top, &hooks);
	list_directory(protection, worktrees, DT_DIR, &records);
	for (size_t i = 0; i < records.count; i++) {
		_cleanup_free_ char *linked = git_record_worktree(records.items[i], NULL);

		protect_one(protection, records.items[i], linked, &hooks);
	}
}

/* Wherever its .git leads: the host's git follows a pointer that does not point back, too. */
static void protect_worktree(struct protection *protection, const char *top)
{
	_cleanup_free_ char *git_dir = git_dir_of(top, NULL);
	_cleanup_free_ char *pointer = git_pointer_read(git_dir, "commondir", "");
	_cleanup_free_ char *common = pointer ? real_path(git_dir, pointer, &protection->read_only) : NULL;
	_cleanup_free_ char *main_top = NULL;

	protect_dot_git(protection, top);
	if (!common) {
		if (git_dir_exists(git_dir))
			protect_git_dir(protection, git_dir, top);
		return;
	}
	protect_path(protection, git_dir, "commondir");
	protect_path(protection, git_dir, "config.worktree");
	main_top = text_ends_with(common, "/.git") ? path_parent(common) : git_dir_worktree(common, NULL);
	protect_git_dir(protection, common, main_top);
}

/* A session can close a directory and open it again, and the links in it would have been missed. */
static void check_searchable(struct protection *protection, const char *top)
{
	for (size_t i = 0; top && i < protection->read_only.count && !protection->err->code; i++) {
		const char *path = protection->read_only.items[i];

		if (path_covers(top, path) && access(path, F_OK) < 0 && errno == EACCES)
			fail(protection, -EACCES, path);
	}
}

int protect_checkout(struct protection *protection)
{
	const struct checkout *checkout = protection->checkout;

	protect_user_config(protection);
	if (checkout->git_dir && !text_equal(checkout->git_dir, checkout->common_dir)) {
		strings_add(&protection->kept_writable, checkout->git_dir);
		for (size_t i = 0; i < COUNT_OF(main_worktree_state); i++)
			strings_push(&protection->read_only, path_join(checkout->common_dir, main_worktree_state[i]));
	}
	if (checkout->top && text_equal(checkout->top, checkout->git_dir))
		protect_git_dir(protection, checkout->git_dir, NULL);
	else if (checkout->top)
		protect_worktree(protection, checkout->top);
	check_searchable(protection, checkout->top);
	return protection->err->code ? -1 : 0;
}

void protection_clear(struct protection *protection)
{
	strings_free(&protection->read_only);
	strings_free(&protection->kept_writable);
	strings_free(&protection->named);
	strings_free(&protection->user_hooks);
	strings_free(&protection->visited);
}
