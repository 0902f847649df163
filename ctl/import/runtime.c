/* Collects the entries of the settings, each under every reading that sandbox-runtime gives it. */
#include "import/runtime.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "import/built-in.h"

#define DEFAULT_SEARCH_DEPTH 3

struct runtime runtime_new(struct draft *draft, const char *directory)
{
	return (struct runtime){draft, location_from_path(directory, ""), location_from_path(draft->home, ""),
				.search_depth = DEFAULT_SEARCH_DEPTH};
}

void runtime_clear(struct runtime *runtime)
{
	location_clear(&runtime->directory);
	location_clear(&runtime->home);
	for (size_t i = 0; i < runtime->count; i++) {
		free(runtime->entries[i].label);
		location_clear(&runtime->entries[i].location);
	}
	free(runtime->entries);
	strings_free(&runtime->names);
}

static void append(struct runtime *runtime, struct runtime_entry entry)
{
	runtime->entries = array_grow(runtime->entries, runtime->count, sizeof(*runtime->entries));
	runtime->entries[runtime->count++] = entry;
}

void runtime_add_own(struct runtime *runtime, enum runtime_list list, const char *directory, const char *name)
{
	struct location location = location_from_path(directory, name);

	append(runtime, (struct runtime_entry){list, xasprintf("built in: %s", location.path), .location = location});
}

static int locate(struct runtime *runtime, const struct runtime_path *path, const char *pattern,
		  struct location *ret_location)
{
	struct settings_entry entry = {.key = path->key, .text = path->text};

	if (settings_locate(runtime->draft, &entry, (path->base ? path->base : &runtime->directory)->resolved,
			    pattern) < 0)
		return -1;
	runtime->saw_relative = runtime->saw_relative || entry.relative;
	*ret_location = entry.location;
	return 0;
}

static void add_reading(struct runtime *runtime, enum runtime_list list, const struct runtime_path *path,
			const struct location *location, bool widened)
{
	append(runtime, (struct runtime_entry){list, xasprintf("%s: %s", path->key, path->text),
					       location_from_pattern(location->pattern), .widened = widened});
}

static int add_restriction(struct runtime *runtime, enum runtime_list list, const struct runtime_path *path,
			   const char *glob)
{
	_cleanup_strings_ struct strings patterns = {0};
	bool widened = !glob_is_exact(glob, path->syntax);

	glob_readings(glob, path->syntax, &patterns);
	for (size_t i = 0; i < patterns.count; i++) {
		_cleanup_location_ struct location location = {0};

		if (locate(runtime, path, patterns.items[i], &location) < 0)
			return -1;
		add_reading(runtime, list, path, &location, widened);
		if (widened && !i)
			draft_note(runtime->draft, "narrowed",
				   "%s: %s: isoview lacks this syntax, so it covers all of %s", path->key, path->text,
				   location.pattern);
	}
	return 0;
}

static int add_grant(struct runtime *runtime, enum runtime_list list, const struct runtime_path *path, const char *glob)
{
	size_t suffix = path->syntax != GLOB_LITERAL && text_ends_with(glob, "/**") ? strlen("**") : 0;
	_cleanup_free_ char *name = xasprintf("%.*s", (int)(strlen(glob) - suffix), glob);
	_cleanup_free_ char *escaped = pattern_escape(name);
	_cleanup_free_ char *pattern = glob_translate(glob, path->syntax);
	_cleanup_location_ struct location as_name = {0};
	_cleanup_location_ struct location as_glob = {0};
	bool exact = glob_is_exact(glob, path->syntax);
	struct stat st;

	if (locate(runtime, path, pattern, &as_glob) < 0 || locate(runtime, path, escaped, &as_name) < 0)
		return -1;
	/* A glob is also the name that it spells, where the host has that. */
	if (!(exact && as_glob.path) && lstat(as_name.path, &st) == 0)
		add_reading(runtime, list, path, &as_name, false);
	else if (exact && (as_glob.path || list == RUNTIME_ALLOW_READ))
		add_reading(runtime, list, path, &as_glob, false);
	else
		draft_note(runtime->draft, "left out", "%s: %s: %s", path->key, path->text,
			   list == RUNTIME_ALLOW_READ ? "isoview lacks this syntax; name each path"
						      : "sandbox-runtime skips such a pattern on Linux");
	return 0;
}

int runtime_add(struct runtime *runtime, enum runtime_list list, const struct runtime_path *path)
{
	const char *glob = path->glob ? path->glob : path->text;

	if (list == RUNTIME_ALLOW_READ || list == RUNTIME_ALLOW_WRITE)
		return add_grant(runtime, list, path, glob);
	return add_restriction(runtime, list, path, glob);
}

int runtime_add_built_in(struct runtime *runtime, enum runtime_list list, const char *const *globs)
{
	bool saw_relative = runtime->saw_relative;

	built_in_foreach (glob, globs)
		if (runtime_add(runtime, list, &(struct runtime_path){.key = "built in", .text = *glob}) < 0)
			return -1;
	runtime->saw_relative = saw_relative;
	return 0;
}

static int read_list(struct runtime *runtime, const json_t *files, const char *key, enum runtime_list list,
		     const struct location *base)
{
	const json_t *items = json_object_get(files, key), *item;
	size_t i;

	if (settings_check_list(runtime->draft, items, key) < 0)
		return -1;
	json_array_foreach (items, i, item) {
		bool literal = json_object_size(item) == 2 && json_is_true(json_object_get(item, "literal"));
		struct runtime_path path = {key, literal ? json_get_string(item, "path") : json_string_value(item),
					    .syntax = literal ? GLOB_LITERAL : GLOB_RUNTIME, .base = base};

		if (!path.text)
			return error_set(
				runtime->draft->err, ERR_IMPORT_INVALID,
				"entry %zu of \"%s\" is neither a path nor {\"path\": PATH, \"literal\": true}", i + 1,
				key);
		if (runtime_add(runtime, list, &path) < 0)
			return -1;
	}
	return 0;
}

static int read_credentials(struct runtime *runtime, const json_t *files, const struct location *base)
{
	const json_t *file;
	size_t i;

	if (settings_check_list(runtime->draft, files, "credentials.files") < 0)
		return -1;
	json_array_foreach (files, i, file) {
		struct runtime_path path = {"credentials.files", json_get_string(file, "path"), .base = base};

		if (!path.text)
			return error_set(runtime->draft->err, ERR_IMPORT_INVALID,
					 "entry %zu of \"credentials.files\" has no \"path\"", i + 1);
		if (runtime_add(runtime, RUNTIME_DENY_ALWAYS, &path) < 0)
			return -1;
		if (!text_equal(json_get_string(file, "mode"), "deny"))
			draft_note(runtime->draft, "narrowed", "credentials.files: %s: it is denied, not masked",
				   path.text);
	}
	return 0;
}

int runtime_read_section(struct runtime *runtime, json_t *section, const struct location *base, bool with_grants)
{
	const json_t *files = json_object_get(section, "filesystem");

	if (settings_check_type(runtime->draft, section, "filesystem", JSON_OBJECT) < 0 ||
	    settings_check_type(runtime->draft, section, "credentials", JSON_OBJECT) < 0 ||
	    read_credentials(runtime, json_object_get(json_object_get(section, "credentials"), "files"), base) < 0 ||
	    read_list(runtime, files, "denyRead", RUNTIME_DENY_READ, base) < 0 ||
	    read_list(runtime, files, "denyWrite", RUNTIME_DENY_WRITE, base) < 0)
		return -1;
	if (!with_grants)
		return 0;
	if (read_list(runtime, files, "allowRead", RUNTIME_ALLOW_READ, base) < 0)
		return -1;
	return read_list(runtime, files, "allowWrite", RUNTIME_ALLOW_WRITE, base);
}

void runtime_note_section(struct runtime *runtime, json_t *section, const char *known)
{
	struct draft *draft = runtime->draft;
	const char *key;
	json_t *value;

	settings_note_unknown_keys(draft, json_object_get(section, "filesystem"),
				   "denyRead allowRead allowWrite denyWrite allowGitConfig",
				   "only the four lists of \"filesystem\" and allowGitConfig are carried over");
	settings_note_unknown_keys(draft, json_object_get(section, "credentials"), "files preset",
				   "of the credential settings, only files are carried over");
	json_object_foreach (json_object_get(section, "network"), key, value)
		if (!json_is_false(value) && (!json_is_array(value) || json_array_size(value)))
			draft_note(draft, "left out", "network.%s: " DRAFT_NO_NETWORK, key);
	settings_note_unknown_keys(draft, section, known, "isoview has no such setting");
	draft_note(draft, "left out", "its default write paths; isoctl run gives the command an empty /tmp");
	draft_note(draft, "left out", "the environment, but for PATH, HOME and a few more; name the rest in \"env\"");
}
