/*
 * What stays read-only inside the write grants. sandbox-runtime searches for it before each command. A wildcard for
 * each level would stand in for that search, but no directory could then be moved to another level and no repository
 * made. So the search is run once, here.
 */
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "import/built-in.h"
#include "import/expand.h"
#include "import/runtime.h"

static bool is_skipped(const char *directory)
{
	built_in_foreach (name, list_runtime_skipped)
		if (text_equal(*name, path_name(directory)))
			return true;
	return false;
}

static bool is_directory(const char *path)
{
	struct stat st;

	return lstat(path, &st) == 0 && S_ISDIR(st.st_mode);
}

/* `name` is the second component of a built-in name. It is protected even if missing, like a repository's hooks. */
static void protect_child(struct runtime *runtime, const char *directory, const char *name)
{
	_cleanup_strings_ struct strings children = {0};

	runtime_add_own(runtime, RUNTIME_DENY_WRITE, directory, name);
	expand_directory(directory, &children);
	for (size_t i = 0; i < children.count; i++)
		if (!strcasecmp(children.items[i], name))
			runtime_add_own(runtime, RUNTIME_DENY_WRITE, directory, children.items[i]);
}

static void protect_if_named(struct runtime *runtime, const char *path, const char *const *names)
{
	built_in_foreach (name, names) {
		size_t length = strcspn(*name, "/");

		if (strlen(path_name(path)) != length || strncasecmp(path_name(path), *name, length) != 0)
			continue;
		if (!(*name)[length])
			runtime_add_own(runtime, RUNTIME_DENY_WRITE, path, "");
		else if (is_directory(path))
			protect_child(runtime, path, *name + length + 1);
	}
}

static void search(struct runtime *runtime, const char *directory, size_t levels)
{
	_cleanup_strings_ struct strings names = {0};

	/* The session could open it with chmod, and it may hold any of the names. */
	if (!expand_directory(directory, &names))
		runtime_add_own(runtime, RUNTIME_DENY_WRITE, directory, "");
	for (size_t i = 0; levels && i < names.count; i++) {
		_cleanup_free_ char *path = path_join(directory, names.items[i]);

		protect_if_named(runtime, path, list_runtime_names);
		if (!runtime->allow_git_config)
			protect_if_named(runtime, path, list_runtime_git_config);
		if (is_directory(path) && !is_skipped(path))
			search(runtime, path, levels - 1);
	}
}

void runtime_find_protected(struct runtime *runtime)
{
	strings_add_all(&runtime->names, list_runtime_names);
	if (!runtime->allow_git_config)
		strings_add_all(&runtime->names, list_runtime_git_config);
	/* These first: where one is a link, no grant may lie in its target. */
	for (size_t i = 0; i < runtime->names.count; i++)
		runtime_add_own(runtime, RUNTIME_DENY_WRITE, runtime->directory.path, runtime->names.items[i]);
	search(runtime, runtime->directory.path, runtime->search_depth);
}

static void protect_path(struct draft *draft, const char *directory, const char *name)
{
	_cleanup_location_ struct location location = location_from_path(directory, name);

	draft_make_read_only(draft, &location);
}

static bool may_hold_writable(const char *directory, const void *data)
{
	const struct draft *draft = data;

	if (is_skipped(directory))
		return false;
	for (size_t i = 0; i < draft->count; i++)
		if (draft->rules[i].access == DRAFT_WRITE && location_relation(&draft->rules[i].location, directory))
			return true;
	return false;
}

static char *without_any_depth(const char *pattern)
{
	_cleanup_free_ char *copy = xstrdup(pattern);
	struct buffer out = {0};

	component_foreach (part, copy)
		if (!text_equal(part, "**"))
			buffer_printf(&out, "/%s", part);
	return buffer_take(&out);
}

/* A wildcard stays in the last component, where it holds no directory in its place. Any other is expanded. */
static void protect_pattern(struct draft *draft, const struct runtime_entry *entry)
{
	_cleanup_free_ char *pattern = without_any_depth(entry->location.resolved);
	_cleanup_free_ char *parent = path_parent(pattern);
	_cleanup_location_ struct location shallowest = location_from_pattern(pattern);
	_cleanup_strings_ struct strings matches = {0};
	bool is_kept = !pattern_has_wildcard(parent);

	if (!draft_may_write(draft, &entry->location))
		return;
	if (is_kept)
		draft_make_read_only(draft, &shallowest);
	if (is_kept && text_equal(pattern, entry->location.resolved))
		return;
	expand_location(&entry->location, &(struct expansion){.enter = may_hold_writable, .data = draft}, &matches);
	for (size_t i = 0; i < matches.count; i++)
		protect_path(draft, matches.items[i], "");
	draft_note(draft, "note", "%s: its %zu present matches are read-only; import again to cover later ones",
		   entry->label, matches.count);
}

/* The policy may be used from any of its write grants, which would then be the working directory. */
static void protect_top_of_grant(const struct runtime *runtime, const char *root)
{
	_cleanup_free_ char *parent = path_parent(root);
	struct stat st;

	if ((stat(root, &st) == 0 && !S_ISDIR(st.st_mode)) ||
	    (!text_equal(root, "/") && draft_access_at(runtime->draft, parent) == DRAFT_WRITE))
		return;
	for (size_t i = 0; i < runtime->names.count; i++) {
		protect_path(runtime->draft, root, runtime->names.items[i]);
		/* The grant may be .git or .claude itself. */
		protect_path(runtime->draft, parent, runtime->names.items[i]);
	}
}

void runtime_protect(struct runtime *runtime)
{
	struct draft *draft = runtime->draft;

	for (size_t i = 0; i < runtime->count; i++) {
		const struct runtime_entry *entry = &runtime->entries[i];

		if (entry->list == RUNTIME_DENY_WRITE && entry->location.path)
			draft_make_read_only(draft, &entry->location);
		else if (entry->list == RUNTIME_DENY_WRITE)
			protect_pattern(draft, entry);
	}
	for (size_t i = 0; i < draft->count; i++)
		if (draft->rules[i].access == DRAFT_WRITE)
			protect_top_of_grant(runtime, draft->rules[i].location.path);
	if (draft->read_only.count)
		draft_note(draft, "note",
			   "its built-in protections (.git/hooks, .bashrc and others) are read grants; in the "
			   "subdirectories of %s they cover what is there now, so import again after a new clone",
			   runtime->directory.path);
}
