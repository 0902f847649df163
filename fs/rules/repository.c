/*
 * The rules of "repository", from the paths that isoctl found at the start and left in the spec's member of that name:
 *
 *   write           the worktree, and the common git directory if it lies elsewhere
 *   is_whole        the policy's path is the worktree itself, and not a directory in it
 *   read_only       what the host's git would run or follow, without links. These only ever take writing away.
 *   kept_writable   git directories inside those. They are as writable as they would be without read_only.
 *   named           in pairs: one of the user's configuration files, and a path that git fails or errs without
 */
#include "base/alloc.h"
#include "rules/place.h"

static const struct rule writable = {.kind = RULE_WRITE, .key = "repository"};
static const struct rule readable = {.kind = RULE_READ, .key = "repository"};

static const json_t *paths_of(const struct rules *rules, const char *key)
{
	return json_object_get(json_object_get(rules->spec.json, "repository"), key);
}

void repository_write_patterns(const struct rules *rules, struct strings *out)
{
	const json_t *path;
	size_t i;

	json_array_foreach (paths_of(rules, "write"), i, path)
		strings_push(out, pattern_escape(json_string_value(path)));
}

const char *repository_own_pattern(const struct rules *rules)
{
	return json_is_true(paths_of(rules, "is_whole")) ? json_get_string(rules->spec.policy, "repository") : NULL;
}

void place_repository_grants(struct rules *rules)
{
	_cleanup_strings_ struct strings patterns = {0};

	repository_write_patterns(rules, &patterns);
	for (size_t i = 0; i < patterns.count; i++)
		place_pattern(rules, &writable, patterns.items[i], patterns.items[i]);
}

static bool writes_host(const struct rules *rules, const char *path)
{
	struct decision decision;

	decide_path(rules->tree, path, &decision);
	/* A rule inside a writable bind cannot hold, and placing it gets the policy rejected. */
	if (rule_is(decision.rule, RULE_BIND))
		decide_path(rules->writable, path, &decision);
	return decision.access == ACCESS_WRITE && !decision_is_private(&decision);
}

static void find_writable(const struct rules *rules, const char *key, struct strings *out)
{
	const json_t *path;
	size_t i;

	json_array_foreach (paths_of(rules, key), i, path)
		if (writes_host(rules, json_string_value(path)))
			strings_add(out, json_string_value(path));
}

/* Only if the session reads the file that names it, and no rule of the policy speaks of it. */
static void place_named(struct rules *rules, const char *file, const char *path)
{
	_cleanup_(resolution_clear) struct resolution naming;
	_cleanup_(resolution_clear) struct resolution named;
	_cleanup_free_ char *pattern = pattern_escape(path);
	struct decision at_file, at_path;

	resolve_path(rules, file, FOLLOW_TRUSTED, &naming);
	resolve_path(rules, path, FOLLOW_TRUSTED, &named);
	decide_position(rules->tree, naming.position, &at_file);
	decide_position(rules->tree, named.position, &at_path);
	if (!decision_may_read(&at_file) || decision_is_private(&at_file) || named.blocked)
		return;
	/* A scratch around both files, as /var/tmp is for a home in it, says nothing about this one. */
	if (rule_is(at_path.policy_rule, RULE_SCRATCH) &&
	    position_is_beneath(naming.position, at_path.policy_rule->end))
		at_path.policy_rule = NULL;
	/* With links on the way, the rule is what lets the session follow them. */
	if (!at_path.policy_rule || (at_path.access == ACCESS_READ && named.link_count))
		place_resolved(rules, tree_new_rule(rules->tree, &readable, pattern), &named);
}

void place_repository_limits(struct rules *rules)
{
	const json_t *named = paths_of(rules, "named");
	_cleanup_strings_ struct strings kept = {0};
	_cleanup_strings_ struct strings read_only = {0};

	find_writable(rules, "kept_writable", &kept);
	for (size_t i = 0; i < kept.count; i++)
		place_unresolved(rules, &writable, kept.items[i]);
	/* In order, so that a directory's rule makes those beneath it needless. */
	find_writable(rules, "read_only", &read_only);
	for (size_t i = 0; i < read_only.count; i++)
		if (writes_host(rules, read_only.items[i]))
			place_unresolved(rules, &readable, read_only.items[i]);
	for (size_t i = 0; i + 1 < json_array_size(named); i += 2)
		place_named(rules, json_string_value(json_array_get(named, i)),
			    json_string_value(json_array_get(named, i + 1)));
}
