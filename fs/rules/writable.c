/* The tree of all that sessions can write. A link there is not to be trusted. */
#include "base/alloc.h"
#include "rules/place.h"

static void add_writable(struct rules *rules, const char *pattern, const char *session)
{
	static const struct rule writable = {.kind = RULE_WRITE};
	_cleanup_free_ char *concrete = pattern_substitute(pattern, session, session);
	_cleanup_(resolution_clear) struct resolution resolution;
	_cleanup_free_ char *path = NULL;

	resolve_pattern(rules, concrete, FOLLOW_TRUSTED, &resolution);
	path = position_path(resolution.position);
	position_add_rule(position_at_pattern(position_at_path(&rules->writable->root, path), resolution.rest, false),
			  &writable);
}

void place_writable(struct rules *rules)
{
	_cleanup_strings_ struct strings patterns = {0};
	json_t *bind, *pattern;
	size_t i;

	policy_write_patterns(rules->spec.policy, &patterns);
	repository_write_patterns(rules, &patterns);
	/* What `isoctl grant --write` has opened stays untrusted after it is taken back. */
	json_array_foreach (json_object_get(rules->spec.json, "once_writable"), i, pattern)
		strings_add(&patterns, json_string_value(pattern));
	if (repository_own_pattern(rules))
		strings_add(&patterns, repository_own_pattern(rules));
	json_array_foreach (json_object_get(rules->spec.policy, "bind"), i, bind)
		if (json_get_bool(bind, "write"))
			strings_add(&patterns, json_get_string(bind, json_object_get(bind, "from") ? "from" : "path"));
	json_array_foreach (json_object_get(rules->spec.wrap, "writable"), i, bind)
		if (json_is_string(bind))
			strings_add(&patterns, json_string_value(bind));
	/*
	 * An early pattern may pass a link that a later one shows to be a session's. That only makes this set too
	 * large, which is the safe side; the grants themselves are resolved against the finished set.
	 */
	strings_sort_unique(&patterns);
	for (i = 0; i < patterns.count; i++) {
		add_writable(rules, patterns.items[i], rules->spec.session);
		if (pattern_has_session(patterns.items[i]))
			add_writable(rules, patterns.items[i], PATTERN_ANY_ID);
	}
}
