#include "diagnose/layers.h"

#include "base/alloc.h"
#include "base/text.h"
#include "diagnose/roots.h"
#include "policy/merge.h"
#include "session/amendments.h"

#define layers_foreach(spec, i, layer) json_array_foreach (json_object_get((spec)->json, "layers"), i, layer)

json_t *layers_profiles(const struct spec *spec)
{
	json_t *names = json_array(), *layer;
	size_t i;

	layers_foreach(spec, i, layer)
	{
		if (json_object_get(layer, "profile"))
			json_array_append(names, json_object_get(layer, "profile"));
	}
	return names;
}

static bool lists(const json_t *keys, const char *key, const char *pattern, const char *session)
{
	const json_t *entry;
	size_t i;

	json_array_foreach (json_object_get(keys, key), i, entry) {
		_cleanup_free_ char *own = pattern_substitute(policy_entry_path(entry), session, session);

		if (text_equal(own, pattern) || text_equal(policy_entry_path(entry), pattern))
			return true;
	}
	return false;
}

bool layers_profile_gives(const struct spec *spec, const char *key, const char *pattern)
{
	const json_t *layer;
	size_t i;

	layers_foreach(spec, i, layer)
	{
		if (lists(layer, key, pattern, spec->session))
			return false;
	}
	return json_array_size(json_object_get(spec->json, "layers")) &&
	       lists(amendments_base_policy(spec), key, pattern, spec->session);
}

bool layers_amendment_gives_rule(const struct spec *spec, const struct rule *rule)
{
	return rule && lists(spec->policy, rule_key(rule), rule_pattern(rule), spec->session) &&
	       !lists(amendments_base_policy(spec), rule_key(rule), rule_pattern(rule), spec->session);
}

bool layers_profile_gives_rule(const struct spec *spec, const struct rule *rule)
{
	return rule && layers_profile_gives(spec, rule_key(rule), rule_pattern(rule));
}

bool layers_command_line_gives_rule(const struct spec *spec, const struct rule *rule)
{
	const char *key = rule_key(rule);

	if (!spec->wrap)
		return false;
	return text_equal(key, "bwrap") ||
	       (lists(spec->policy, key, rule_pattern(rule), spec->session) &&
		!lists(json_object_get(spec->wrap, "policy"), key, rule_pattern(rule), spec->session));
}

/* With the binds as grants and without the mounts over them, the policy would open what the command line hides. */
static json_t *policy_of_wrap(const struct spec *spec)
{
	json_t *own = json_pack("{s:i}", "version", 1);

	json_object_update_new(own, json_deep_copy(json_object_get(spec->wrap, "policy")));
	return own;
}

/* A file's value that a later profile overrode would win again, now that it comes last. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the table of keys. */
static void take_values_in_force(json_t *own, json_t *policy)
{
	const char *key;
	json_t *value;

	json_object_foreach (own, key, value) {
		json_t *in_force = json_object_get(policy, key);

		if (json_is_object(value))
			take_values_in_force(value, in_force);
		else if (in_force && !json_is_array(value))
			json_object_set(own, key, in_force);
	}
}

json_t *layers_own_policy(const struct spec *spec)
{
	_cleanup_(merge_clear) struct merge merge = merge_new();
	json_t *layer, *own;
	size_t i;

	if (spec->wrap)
		return policy_of_wrap(spec);
	if (!json_array_size(json_object_get(spec->json, "layers")))
		return json_deep_copy(spec->policy);
	layers_foreach(spec, i, layer)
	{
		if (!json_object_get(layer, "profile"))
			merge_add_keys(&merge, layer, false);
	}
	take_values_in_force(merge.keys, spec->policy);
	own = json_pack("{s:i, s:o}", "version", 1, "extends", layers_profiles(spec));
	json_object_update(own, merge.keys);
	return own;
}

void layers_files(const struct spec *spec, struct strings *out)
{
	const json_t *file;
	size_t i;

	if (spec->policy_file)
		strings_push(out, root_resolve(spec->policy_file));
	json_array_foreach (json_object_get(spec->json, "policy_files"), i, file)
		strings_push(out, root_resolve(json_string_value(file)));
	strings_sort_unique(out);
}
