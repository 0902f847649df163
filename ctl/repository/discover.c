#include "repository/discover.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "repository/git-config.h"
#include "repository/real-path.h"

static mode_t type_of(const char *directory, const char *name)
{
	_cleanup_free_ char *path = path_join(directory, name);
	struct stat st;

	return lstat(path, &st) < 0 ? 0 : st.st_mode & S_IFMT;
}

/*
 * Less than git asks for. A session can remove HEAD or take away the directory's permissions, and the next session must
 * neither find the configuration writable nor get the repository around this one.
 */
bool git_dir_exists(const char *path)
{
	return type_of(path, "HEAD") || type_of(path, "config") == S_IFREG || type_of(path, "config") == S_IFLNK ||
	       (type_of(path, "") == S_IFDIR && access(path, X_OK) < 0);
}

static bool says_bare(const char *git_dir)
{
	_cleanup_free_ char *file = path_join(git_dir, "config");
	_cleanup_git_config_ struct git_config config = {0};

	git_config_read(file, &config);
	for (size_t i = 0; i < config.count; i++)
		if (git_setting_is(&config.settings[i], "core", "bare"))
			return true;
	return false;
}

/* A session can move refs away, but neither objects nor the configuration. */
static bool is_bare(const char *path)
{
	return type_of(path, "objects") && git_dir_exists(path) && (type_of(path, "refs") || says_bare(path));
}

char *git_dir_of(const char *top, struct strings *links)
{
	_cleanup_free_ char *target = git_pointer_read(top, ".git", "gitdir: ");

	return real_path(top, target ? target : ".git", links);
}

char *git_dir_worktree(const char *git_dir, struct strings *links)
{
	_cleanup_free_ char *shared = path_join(git_dir, "config");
	_cleanup_free_ char *own = path_join(git_dir, "config.worktree");
	_cleanup_git_config_ struct git_config config = {0};

	if (git_config_read(shared, &config) < 0 || git_config_read(own, &config) < 0)
		return NULL;
	for (size_t i = config.count; i; i--)
		if (git_setting_is(&config.settings[i - 1], "core", "worktree") &&
		    strlen(config.settings[i - 1].value) < PATH_MAX)
			return real_path(git_dir, config.settings[i - 1].value, links);
	return NULL;
}

char *git_record_worktree(const char *record, struct strings *links)
{
	_cleanup_free_ char *file = git_pointer_read(record, "gitdir", "");

	if (!file || !text_ends_with(file, "/.git"))
		return NULL;
	file[strlen(file) - strlen(".git")] = '\0';
	return real_path(record, file, links);
}

/* A common directory points back by holding the record in its worktrees/. */
static char *common_dir_of_record(const char *record)
{
	_cleanup_free_ char *target = git_pointer_read(record, "commondir", "");
	_cleanup_free_ char *common = target ? real_path(record, target, NULL) : NULL;
	_cleanup_free_ char *records = common ? path_join(common, "worktrees") : NULL;
	_cleanup_free_ char *parent = path_parent(record);

	return common && text_equal(records, parent) && is_bare(common) ? TAKE(common) : NULL;
}

static void follow_pointer(struct checkout *checkout)
{
	_cleanup_free_ char *git_dir = git_dir_of(checkout->top, NULL);
	_cleanup_free_ char *common = common_dir_of_record(git_dir);
	_cleanup_strings_ struct strings links = {0};
	_cleanup_free_ char *back = common ? git_record_worktree(git_dir, &links) : git_dir_worktree(git_dir, &links);

	/* git writes no link into the way back, and a session could have put one there. */
	if (links.count || !text_equal(back, checkout->top))
		return;
	checkout->common_dir = common ? TAKE(common) : xstrdup(git_dir);
	checkout->git_dir = TAKE(git_dir);
}

static bool find_at(const char *directory, struct checkout *ret)
{
	_cleanup_free_ char *dot_git = path_join(directory, ".git");
	mode_t type = type_of(directory, ".git");

	if (!type && errno == EACCES) {
		/* A session may have closed its repository, to have it overlooked. */
		ret->top = xstrdup(directory);
	} else if (type == S_IFREG || type == S_IFLNK) {
		ret->top = xstrdup(directory);
		follow_pointer(ret);
	} else if (type == S_IFDIR && git_dir_exists(dot_git)) {
		*ret = (struct checkout){xstrdup(directory), xstrdup(dot_git), xstrdup(dot_git)};
	} else if (!text_equal(path_name(directory), ".git") && is_bare(directory)) {
		*ret = (struct checkout){xstrdup(directory), xstrdup(directory), xstrdup(directory)};
	}
	return ret->top;
}

void checkout_find(const char *path, struct checkout *ret)
{
	_cleanup_free_ char *at = xstrdup(path);

	*ret = (struct checkout){0};
	while (!find_at(at, ret) && at[1]) {
		char *parent = path_parent(at);
		struct stat here, above;
		/* git does not look beyond the filesystem that it starts in. */
		bool leaves = lstat(at, &here) == 0 && lstat(parent, &above) == 0 && here.st_dev != above.st_dev;

		free(at);
		at = parent;
		if (leaves)
			return;
	}
}

void checkout_clear(struct checkout *checkout)
{
	free(checkout->top);
	free(checkout->git_dir);
	free(checkout->common_dir);
	*checkout = (struct checkout){0};
}
