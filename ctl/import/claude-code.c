/*
 * Claude Code merges several settings files. The imported one gives the grants. The restrictions come from all of them,
 * since a policy without those would allow what Claude Code refuses.
 */
#include <unistd.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "import/built-in.h"
#include "import/claude.h"
#include "import/expand.h"
#include "import/import.h"

struct merge {
	struct runtime runtime;
	struct location user_directory;
	bool only_managed_grants, blocks_outside_reads;
};

static void merge_clear(struct merge *merge)
{
	runtime_clear(&merge->runtime);
	location_clear(&merge->user_directory);
}

static struct location find_user_directory(const char *home)
{
	const char *moved = getenv("CLAUDE_CONFIG_DIR");

	return moved && *moved == '/' ? location_from_path(moved, "") : location_from_path(home, ".claude");
}

/* The project that `file`, an absolute path, is the settings of; NULL for the user's or any other file. */
static char *project_of(const struct merge *merge, const char *file)
{
	_cleanup_free_ char *parent = path_parent(file);
	_cleanup_free_ char *project = path_parent(parent);
	_cleanup_location_ struct location directory = location_from_path(parent, "");

	if (!text_equal(path_name(parent), ".claude") || text_equal(directory.path, merge->user_directory.path))
		return NULL;
	return realpath(project, NULL);
}

static bool blocks_outside_reads(const json_t *settings)
{
	return json_get_bool(json_object_get(settings, "permissions"), "blockReadsOutsideWorkingDirectories");
}

static int read_layer(struct merge *merge, json_t *settings, const char *file, bool with_grants)
{
	struct runtime *runtime = &merge->runtime;
	json_t *sandbox = json_object_get(settings, "sandbox"), *permissions = json_object_get(settings, "permissions");
	_cleanup_free_ char *project = project_of(merge, file);
	_cleanup_free_ char *parent = path_parent(file);
	_cleanup_location_ struct location base = location_from_path(project ? runtime->directory.path : parent, "");

	if (!json_is_object(settings))
		return error_set(runtime->draft->err, ERR_IMPORT_INVALID, "it is not an object, as settings.json is");
	if (settings_check_type(runtime->draft, settings, "sandbox", JSON_OBJECT) < 0 ||
	    settings_check_type(runtime->draft, settings, "permissions", JSON_OBJECT) < 0 ||
	    settings_check_type(runtime->draft, permissions, "blockReadsOutsideWorkingDirectories", JSON_TRUE) < 0 ||
	    runtime_read_section(runtime, sandbox, &base, with_grants) < 0 ||
	    claude_read_permissions(runtime, permissions, &base, with_grants) < 0)
		return -1;
	if (blocks_outside_reads(settings))
		merge->blocks_outside_reads = true;
	if (json_get_bool(settings, "allowManagedPermissionRulesOnly") ||
	    json_get_bool(json_object_get(sandbox, "filesystem"), "allowManagedReadPathsOnly"))
		merge->only_managed_grants = true;
	return 0;
}

static void find_layers(const struct merge *merge, struct strings *files)
{
	built_in_foreach (pattern, list_claude_settings) {
		const char *of_user = text_after(*pattern, "~/.claude/");
		_cleanup_location_ struct location location = {0};

		if (of_user) {
			strings_push(files, path_join(merge->user_directory.path, of_user));
		} else if (pattern_has_wildcard(*pattern)) {
			location = location_from_pattern(*pattern);
			expand_location(&location, &(struct expansion){0}, files);
		} else {
			strings_push(files,
				     path_join(**pattern == '/' ? "/" : merge->runtime.directory.path, *pattern));
		}
	}
	strings_sort_unique(files);
}

static int read_other_layers(struct merge *merge, const char *imported)
{
	_cleanup_location_ struct location own = location_from_path(imported, "");
	_cleanup_strings_ struct strings files = {0};
	struct draft *draft = merge->runtime.draft;

	find_layers(merge, &files);
	for (size_t i = 0; i < files.count; i++) {
		_cleanup_location_ struct location location = location_from_path(files.items[i], "");
		_cleanup_json_ json_t *settings = NULL;

		runtime_add_own(&merge->runtime, RUNTIME_DENY_WRITE, files.items[i], "");
		if (text_equal(location.path, own.path) || access(files.items[i], F_OK) < 0)
			continue;
		draft_note(draft, "note", "the restrictions of %s are included, but not its grants", files.items[i]);
		settings = settings_read(files.items[i], draft->err);
		if (!settings || read_layer(merge, settings, files.items[i], false) < 0)
			return error_prefix(draft->err, "it is merged with %s", files.items[i]);
	}
	return 0;
}

/* A project's settings come with the repository, so they cannot open the user's credentials. */
static int hide_credentials(struct runtime *runtime, const json_t *sandbox, bool of_project)
{
	if (!of_project && text_equal(json_get_string(json_object_get(sandbox, "credentials"), "preset"), "none"))
		return 0;
	return runtime_add_built_in(runtime, of_project ? RUNTIME_DENY_ALWAYS : RUNTIME_DENY_READ,
				    list_claude_credentials);
}

static int block_outside_reads(struct runtime *runtime)
{
	if (runtime_add_built_in(runtime, RUNTIME_DENY_READ, list_claude_outside) < 0)
		return -1;
	return runtime_add_built_in(runtime, RUNTIME_ALLOW_READ, list_claude_outside_readable);
}

static const char *why_no_grants(const struct merge *merge, const json_t *settings, bool of_project)
{
	if (merge->only_managed_grants)
		return "managed settings allow only their own";
	if (of_project && (merge->blocks_outside_reads || blocks_outside_reads(settings)))
		return "Claude Code ignores a project's under blockReadsOutsideWorkingDirectories";
	return NULL;
}

int import_claude_code(struct draft *draft, json_t *settings, const struct import_request *request)
{
	_cleanup_(merge_clear) struct merge merge = {.user_directory = find_user_directory(draft->home)};
	_cleanup_free_ char *file = path_absolute(request->file);
	_cleanup_free_ char *project = file ? project_of(&merge, file) : NULL;
	json_t *sandbox = json_object_get(settings, "sandbox");
	const char *why;

	if (!file)
		return error_set_errno(draft->err, ERR_PATH_MISSING, errno, "cannot find the working directory");
	if (json_object_get(settings, "filesystem"))
		return error_set(draft->err, ERR_IMPORT_INVALID,
				 "\"filesystem\" is at the top level, as in the settings of sandbox-runtime");
	merge.runtime = runtime_new(draft, project && !request->directory_given ? project : request->directory);
	draft_note(draft, "note",
		   "Claude Code's working directory, which it may write, is %s; --directory changes that",
		   merge.runtime.directory.path);
	if (read_other_layers(&merge, file) < 0)
		return -1;
	why = why_no_grants(&merge, settings, project != NULL);
	if (why)
		draft_note(draft, "left out", "this file's grants: %s", why);
	runtime_add_own(&merge.runtime, RUNTIME_DENY_WRITE, file, "");
	if (read_layer(&merge, settings, file, !why) < 0 ||
	    hide_credentials(&merge.runtime, sandbox, project != NULL) < 0 ||
	    (merge.blocks_outside_reads && block_outside_reads(&merge.runtime) < 0) || claude_apply(&merge.runtime) < 0)
		return -1;
	runtime_note_section(&merge.runtime, sandbox, "enabled filesystem network credentials");
	return 0;
}
