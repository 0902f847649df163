/* Claude Code's permission rules. One for another tool, such as Bash, may hold a secret, and is never printed. */
#include "base/alloc.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "import/built-in.h"
#include "import/claude.h"

struct rule_list {
	const char *name, *key;
	bool grants;
};

/* As in gitignore, a name with no slash but at its end matches at any depth. Claude Code adds NAME followed by `**`. */
static bool matches_at_any_depth(const char *glob)
{
	const char *slash = strchr(glob, '/');

	return !slash || text_equal(slash, "/") || text_equal(slash, "/**");
}

static int add_path(struct runtime *runtime, enum runtime_list list, struct runtime_path path, const char *spelled)
{
	const char *relative = text_after(spelled, "./") ? spelled + strlen("./") : spelled;
	_cleanup_free_ char *glob = NULL;

	if (text_after(spelled, "//") || text_after(spelled, "~/") || text_equal(spelled, "~")) {
		glob = xstrdup(spelled);
	} else if (*spelled == '/') {
		glob = xasprintf(".%s", spelled);
	} else {
		bool any_depth = list != RUNTIME_ALLOW_WRITE && matches_at_any_depth(relative) &&
				 !text_is_listed(". ./ .. ../ ../**", relative) && *relative;

		glob = xasprintf("./%s%s", any_depth ? "**/" : "", relative);
		path.base = NULL;
	}
	path.glob = glob;
	return runtime_add(runtime, list, &path);
}

/* Returns whether the rule is about a path. */
static int add_rule(struct runtime *runtime, const struct rule_list *list, const char *rule,
		    const struct location *base)
{
	const char *open = strchr(rule, '(');
	_cleanup_free_ char *tool = xasprintf("%.*s", (int)strcspn(rule, "("), rule);
	_cleanup_free_ char *spelled = NULL;
	bool edits = text_is_listed("Edit MultiEdit NotebookEdit Write", tool);
	enum runtime_list to = list->grants ? RUNTIME_ALLOW_WRITE : edits ? RUNTIME_DENY_WRITE : RUNTIME_DENY_ALWAYS;

	if (!open || (!edits && !text_is_listed("Read Glob Grep", tool)))
		return 0;
	if (!text_ends_with(rule, ")"))
		return error_set(runtime->draft->err, ERR_IMPORT_INVALID, "%s: a rule for %s does not end with \")\"",
				 list->key, tool);
	spelled = xasprintf("%.*s", (int)strlen(open) - 2, open + 1);
	/* Only Edit opens the sandbox. Empty parentheses mean the whole tool. */
	if (!*spelled || (list->grants && !text_equal(tool, "Edit")))
		return 0;
	if (*spelled == '!') {
		draft_note(runtime->draft, "left out", "%s: %s: the rules before it hold without this exception",
			   list->key, rule);
		return 1;
	}
	if (add_path(runtime, to, (struct runtime_path){list->key, rule, .syntax = GLOB_GITIGNORE, .base = base},
		     spelled) < 0)
		return -1;
	if (text_equal(list->name, "ask"))
		draft_note(runtime->draft, "narrowed", "%s: %s: nobody can be asked, so it is refused", list->key,
			   rule);
	return 1;
}

static int read_rules(struct runtime *runtime, const json_t *permissions, const struct rule_list *list,
		      const struct location *base)
{
	const json_t *rule;
	size_t i, others = 0;

	if (settings_check_type(runtime->draft, permissions, list->name, JSON_ARRAY) < 0)
		return -1;
	json_array_foreach (json_object_get(permissions, list->name), i, rule) {
		int r;

		if (!json_is_string(rule))
			return error_set(runtime->draft->err, ERR_IMPORT_INVALID, "entry %zu of \"%s\" is not a rule",
					 i + 1, list->key);
		r = add_rule(runtime, list, json_string_value(rule), base);
		if (r < 0)
			return -1;
		others += !r;
	}
	if (others)
		draft_note(runtime->draft, "left out", "%s: %zu of its rules, which do not change the sandbox's files",
			   list->key, others);
	return 0;
}

static int add_directory(struct runtime *runtime, struct runtime_path path)
{
	if (runtime_add(runtime, RUNTIME_ALLOW_WRITE, &path) < 0)
		return -1;
	built_in_foreach (name, list_claude_names) {
		_cleanup_free_ char *inside = path_join(path.text, *name);

		path.glob = inside;
		if (runtime_add(runtime, RUNTIME_DENY_WRITE, &path) < 0)
			return -1;
	}
	return 0;
}

static int read_directories(struct runtime *runtime, const json_t *directories, const char *key)
{
	const json_t *directory;
	size_t i;

	if (settings_check_list(runtime->draft, directories, key) < 0)
		return -1;
	json_array_foreach (directories, i, directory) {
		struct runtime_path path = {key, json_string_value(directory), .syntax = GLOB_LITERAL};

		if (!path.text)
			return error_set(runtime->draft->err, ERR_IMPORT_INVALID, "entry %zu of \"%s\" is not a path",
					 i + 1, key);
		if (add_directory(runtime, path) < 0)
			return -1;
	}
	return 0;
}

int claude_read_permissions(struct runtime *runtime, const json_t *permissions, const struct location *base,
			    bool with_grants)
{
	static const struct rule_list lists[] = {
		{"deny", "permissions.deny", false},
		{"ask", "permissions.ask", false},
		{"allow", "permissions.allow", true},
	};

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		if ((with_grants || !lists[i].grants) && read_rules(runtime, permissions, &lists[i], base) < 0)
			return -1;
	if (!with_grants)
		return 0;
	return read_directories(runtime, json_object_get(permissions, "additionalDirectories"),
				"permissions.additionalDirectories");
}
