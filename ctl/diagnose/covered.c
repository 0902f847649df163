#include "diagnose/covered.h"

#include <dirent.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/path-walk.h"
#include "policy/pattern.h"

static bool has_entries(const char *path)
{
	DIR *listing = opendir(path);
	bool found = false;

	for (const struct dirent *entry; listing && !found && (entry = readdir(listing));)
		found = !text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..");
	if (listing)
		closedir(listing);
	return found;
}

static bool is_covering(const struct rule *rule)
{
	return rule_is(rule, RULE_SCRATCH) || rule_is(rule, RULE_PRIVATE);
}

/* The directory at which the rule that covers `path` starts to apply. */
static char *top_of_rule(const struct tree *tree, const char *path, const struct rule *rule)
{
	_cleanup_free_ char *parent = path_parent(path);
	struct decision decision;

	decide_path(tree, parent, &decision);
	return path[1] && decision.rule == rule ? top_of_rule(tree, parent, rule) : xstrdup(path);
}

bool cover_find(const struct path_context *context, const char *path, struct cover *ret)
{
	_cleanup_walk_ struct walk walk = {0};
	const struct rule *rule;
	struct stat st;

	if (stat(path, &st) < 0 || (S_ISDIR(st.st_mode) && !has_entries(path)))
		return false;
	walk_open(context, path, false, &walk);
	rule = walk.state.decision.rule;
	if (is_covering(rule) && (walk.error == -ENOENT || (!walk.error && walk.state.decision.exact)))
		*ret = (struct cover){top_of_rule(context->rules->tree, walk.stop, rule),
				      rule_is(rule, RULE_SCRATCH) ? "scratch" : "private"};
	else if (walk.error == -ENOENT && walk.state.mount_kind == ON_TMPFS && path_covers("/tmp", walk.stop))
		*ret = (struct cover){xstrdup("/tmp")};
	else
		return false;
	return true;
}

void covers_of_data(const struct spec *spec, struct strings *out)
{
	static const char *const keys[] = {"scratch", "private"};
	const json_t *entry;
	size_t i;

	for (size_t k = 0; k < COUNT_OF(keys); k++) {
		json_array_foreach (json_object_get(spec->policy, keys[k]), i, entry) {
			const char *pattern = policy_entry_path(entry);
			_cleanup_free_ char *path = pattern_path(pattern, spec->session);

			if (!pattern_has_wildcard(pattern) && !strstr(path, "/.") && !text_ends_with(path, "/tmp"))
				strings_push(out, TAKE(path));
		}
	}
}
