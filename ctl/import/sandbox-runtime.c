/*
 * In sandbox-runtime, everything is readable unless denyRead covers it, and denyWrite beats allowWrite at any depth. In
 * isoview the deepest rule wins. So restrictions are read before the grants that they limit, and a grant that would win
 * only in isoview is left out.
 */
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "import/glob.h"
#include "import/import.h"
#include "import/settings.h"

#define DEFAULT_SEARCH_DEPTH 3
#define SEARCH_DEPTH_LIMIT 10

/* Names that sandbox-runtime never lets a command write. allowGitConfig lifts the last one. */
static const char *const protected_names[] = {".bash_profile", ".bashrc",    ".claude/agents", ".claude/commands",
					      ".git/hooks",    ".gitconfig", ".gitmodules",    ".idea",
					      ".mcp.json",     ".profile",   ".ripgreprc",     ".vscode",
					      ".zprofile",     ".zshrc",     ".git/config"};

struct runtime_import {
	struct location directory, home;
	struct draft unwritable; /* denyWrite and protected_names, as final denies */
	size_t protected_count, depth;
	bool saw_relative;
};

typedef void entry_handler(struct draft *draft, const struct settings_entry *entry, void *import);

static void import_clear(struct runtime_import *import)
{
	location_clear(&import->directory);
	location_clear(&import->home);
	draft_clear(&import->unwritable);
}

static void add_restriction(struct draft *draft, struct draft *to, const struct settings_entry *entry,
			    struct runtime_import *import, bool final)
{
	import->saw_relative = import->saw_relative || entry->relative;
	draft_add(to, DRAFT_DENY, &entry->location, final);
	if (!glob_is_exact(entry->text))
		draft_note(draft, "narrowed", "%s: %s: isoview lacks this syntax, so it covers all of %s", entry->key,
			   entry->text, entry->location.pattern);
}

static void deny_read(struct draft *draft, const struct settings_entry *entry, void *import)
{
	add_restriction(draft, draft, entry, import, !glob_is_exact(entry->text));
}

static void deny_credential(struct draft *draft, const struct settings_entry *entry, void *import)
{
	add_restriction(draft, draft, entry, import, true);
}

static void remember_unwritable(struct draft *draft, const struct settings_entry *entry, void *import)
{
	add_restriction(draft, &((struct runtime_import *)import)->unwritable, entry, import, true);
}

/*
 * In isoview a grant of a symlink grants its target; in sandbox-runtime it does not. A home directory that is itself a
 * symlink does not count: the user set that up.
 */
static bool goes_through_link(const struct runtime_import *import, const struct location *location)
{
	const char *rest = path_covers(import->home.pattern, location->pattern)
				   ? location->pattern + strlen(import->home.pattern)
				   : NULL;
	_cleanup_free_ char *expected = rest ? path_join(import->home.resolved, rest) : xstrdup(location->pattern);

	return !text_equal(expected, location->resolved);
}

static bool leave_out(struct draft *draft, const struct settings_entry *entry, const char *why)
{
	draft_note(draft, "left out", "%s: %s: %s", entry->key, entry->text, why);
	return false;
}

static bool can_grant(struct draft *draft, const struct settings_entry *entry, struct runtime_import *import,
		      const char *why_if_pattern)
{
	import->saw_relative = import->saw_relative || entry->relative;
	if (!entry->location.path || strpbrk(entry->text, "[]"))
		return leave_out(draft, entry, why_if_pattern);
	if (goes_through_link(import, &entry->location))
		return leave_out(draft, entry, "it goes through a symbolic link; name the target instead");
	return true;
}

static void allow_read(struct draft *draft, const struct settings_entry *entry, void *import)
{
	const struct draft_rule *rule;

	if (!can_grant(draft, entry, import, "a pattern cannot reopen what is denied; name each path"))
		return;
	rule = draft_rule_at(draft, entry->location.path);
	if (!rule || rule->access != DRAFT_DENY)
		return;
	if (rule->final || text_equal(rule->location.path, entry->location.path))
		leave_out(draft, entry, "a denied pattern, a credential or a deny of the same path covers it");
	else
		draft_add(draft, DRAFT_READ, &entry->location, false);
}

/* A read grant at or inside a new write grant would make that part read-only. */
static void drop_reads_under(struct draft *draft, const char *root)
{
	for (size_t i = 0; i < draft->count; i++) {
		struct draft_rule *rule = &draft->rules[i];

		if (rule->access != DRAFT_READ || !path_covers(root, rule->location.path))
			continue;
		rule->access = DRAFT_NONE;
		if (draft_access_at(draft, rule->location.path) == DRAFT_DENY)
			rule->access = DRAFT_READ;
	}
}

static void allow_write(struct draft *draft, const struct settings_entry *entry, void *data)
{
	struct runtime_import *import = data;

	if (!can_grant(draft, entry, import, "sandbox-runtime skips such a pattern on Linux"))
		return;
	if (draft_rule_at(&import->unwritable, entry->location.path)) {
		leave_out(draft, entry, "denyWrite or a built-in protection covers it");
	} else if (draft_access_at(draft, entry->location.path) == DRAFT_DENY) {
		leave_out(draft, entry, "it may not be read, and a write grant includes reading; add it to allowRead");
	} else {
		draft_add(draft, DRAFT_WRITE, &entry->location, false);
		drop_reads_under(draft, entry->location.path);
	}
}

static void deny_write(struct draft *draft, const struct settings_entry *entry, _unused_ void *import)
{
	if (!strstr(entry->location.pattern, "/**/")) {
		draft_make_read_only(draft, &entry->location);
	} else if (draft_may_write(draft, &entry->location)) {
		draft_add(draft, DRAFT_DENY, &entry->location, true);
		draft_note(draft, "narrowed", "%s: %s: a read grant cannot hold **, so reading is denied as well",
			   entry->key, entry->text);
	}
}

static void protect_names(struct draft *draft, const struct runtime_import *import, const char *root, size_t depth)
{
	char *level = xstrdup(root);

	while (depth--) {
		_cleanup_free_ char *directory = level;

		for (size_t i = 0; i < import->protected_count; i++) {
			_cleanup_free_ char *pattern = path_join(directory, protected_names[i]);
			_cleanup_location_ struct location location = location_from_pattern(pattern);

			draft_make_read_only(draft, &location);
		}
		level = path_join(directory, "*");
	}
	free(level);
}

/* sandbox-runtime protects these names beneath its working directory, which may be any write grant. */
static void protect_names_in_write_grants(struct draft *draft, const struct runtime_import *import)
{
	size_t before = draft->read_only.count;

	for (size_t i = 0; i < draft->count; i++) {
		const struct location *root = &draft->rules[i].location;
		_cleanup_free_ char *parent = path_parent(root->resolved);
		struct stat st;

		if (draft->rules[i].access != DRAFT_WRITE || (stat(root->path, &st) == 0 && !S_ISDIR(st.st_mode)))
			continue;
		protect_names(draft, import, root->resolved, import->depth);
		/* The grant may be .git or .claude itself. */
		protect_names(draft, import, parent, 1);
	}
	if (draft_may_write(draft, &import->directory))
		protect_names(draft, import, import->directory.resolved, import->depth);
	if (draft->read_only.count > before)
		draft_note(draft, "note",
			   "its built-in protections (.git/hooks, .bashrc and others) are read grants, "
			   "%zu levels deep",
			   import->depth);
}

static int prepare(struct draft *draft, const json_t *settings, const char *directory, struct runtime_import *import)
{
	const json_t *files = json_object_get(settings, "filesystem");
	const json_t *depth = json_object_get(settings, "mandatoryDenySearchDepth");
	double levels = depth ? json_number_value(depth) : DEFAULT_SEARCH_DEPTH;

	if (!json_is_object(files))
		return error_set(draft->err, ERR_IMPORT_INVALID, "there is no \"filesystem\" object at the top level");
	if (levels < 1 || levels > SEARCH_DEPTH_LIMIT)
		return error_set(draft->err, ERR_IMPORT_INVALID, "\"mandatoryDenySearchDepth\" must be from 1 to 10");
	if (settings_check_type(draft, files, "allowGitConfig", JSON_TRUE) < 0 ||
	    settings_check_type(draft, settings, "credentials", JSON_OBJECT) < 0 ||
	    settings_check_type(draft, json_object_get(settings, "credentials"), "files", JSON_ARRAY) < 0)
		return -1;
	import->directory = location_from_path(directory, "");
	import->home = location_from_path(draft->home, "");
	import->depth = (size_t)levels;
	import->protected_count = COUNT_OF(protected_names) - json_get_bool(files, "allowGitConfig");
	for (size_t i = 0; i < import->protected_count; i++) {
		_cleanup_free_ char *pattern = path_join("/**", protected_names[i]);
		_cleanup_location_ struct location anywhere = location_from_pattern(pattern);

		draft_add(&import->unwritable, DRAFT_DENY, &anywhere, true);
	}
	return 0;
}

static int read_list(struct draft *draft, const json_t *list, const char *key, entry_handler *handle,
		     struct runtime_import *import)
{
	return settings_each(draft, list, key,
			     &(struct list_reader){glob_translate, import->directory.resolved, handle, import});
}

static int read_credentials(struct draft *draft, json_t *credentials, struct runtime_import *import)
{
	_cleanup_json_ json_t *paths = json_array();
	json_t *file;
	size_t i;

	json_array_foreach (json_object_get(credentials, "files"), i, file) {
		const char *path = json_get_string(file, "path");

		json_array_append_new(paths, json_text(path));
		if (path && !text_equal(json_get_string(file, "mode"), "deny"))
			draft_note(draft, "narrowed", "credentials.files: %s: it is denied, not masked", path);
	}
	settings_note_unknown_keys(draft, credentials, "files",
				   "of the credential settings, only files are carried over");
	return read_list(draft, paths, "credentials.files", deny_credential, import);
}

static void grant_default_read(struct draft *draft)
{
	_cleanup_location_ struct location root = location_from_pattern("/");
	_cleanup_location_ struct location hidden = location_from_pattern("/etc/ssh/ssh_config.d");

	if (draft_access_at(draft, "/") == DRAFT_NONE) {
		draft_add(draft, DRAFT_READ, &root, false);
		draft_note(draft, "note",
			   "it reads all that is not denied, hence \"read\": \"/\"; grant less if you can");
	}
	draft_add(draft, DRAFT_DENY, &hidden, false);
}

static void note_unimported_settings(struct draft *draft, json_t *settings, const struct runtime_import *import)
{
	json_t *files = json_object_get(settings, "filesystem"), *value;
	const char *key;

	if (import->saw_relative)
		draft_note(draft, "note", "relative paths start at %s; --directory changes that",
			   import->directory.path);
	settings_note_unknown_keys(draft, files, "denyRead allowRead allowWrite denyWrite allowGitConfig",
				   "only the four lists of \"filesystem\" and allowGitConfig are carried over");
	json_object_foreach (json_object_get(settings, "network"), key, value)
		if (!json_is_false(value) && (!json_is_array(value) || json_array_size(value)))
			draft_note(draft, "left out", "network.%s: isoview filters no traffic, so there is no network",
				   key);
	settings_note_unknown_keys(draft, settings, "filesystem network credentials mandatoryDenySearchDepth",
				   "isoview has no such setting");
	draft_note(draft, "left out", "its default write paths (/tmp/claude, ~/.npm/_logs, ~/.claude/debug)");
}

int import_sandbox_runtime(struct draft *draft, json_t *settings, const struct import_request *request)
{
	static const struct {
		const char *key;
		entry_handler *handle;
	} passes[] = {{"denyRead", deny_read},
		      {"allowRead", allow_read},
		      {"denyWrite", remember_unwritable},
		      {"allowWrite", allow_write},
		      {"denyWrite", deny_write}};
	const json_t *files = json_object_get(settings, "filesystem");
	_cleanup_(import_clear) struct runtime_import import = {0};

	if (prepare(draft, settings, request->directory, &import) < 0 ||
	    read_credentials(draft, json_object_get(settings, "credentials"), &import) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(passes); i++)
		if (read_list(draft, json_object_get(files, passes[i].key), passes[i].key, passes[i].handle, &import) <
		    0)
			return -1;
	grant_default_read(draft);
	protect_names_in_write_grants(draft, &import);
	note_unimported_settings(draft, settings, &import);
	return 0;
}
