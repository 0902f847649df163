/* Grants that give a session more than its operator is likely to mean. */
#include <ctype.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/check.h"
#include "diagnose/roots.h"
#include "diagnose/secrets.h"
#include "rules/resolve.h"

#define NAMED_SECRETS 5

static bool passes_host_files(const struct rule *rule)
{
	return rule && !rule_is_from_base_profile(rule) &&
	       (rule_is(rule, RULE_BIND) || rule_is(rule, RULE_READ) || rule_is(rule, RULE_WRITE));
}

/* The rule by which the session reads the host's own file at `path`, or NULL. */
static const struct rule *grant_of(const struct rules *rules, const char *path)
{
	_cleanup_free_ char *resolved = root_resolve(path);
	struct decision decision;

	for (const struct native *bind = rules->natives; bind < rules->natives + rules->native_count; bind++) {
		_cleanup_free_ char *source = position_path(bind->source);

		if (bind->source != bind->position && path_covers(source, resolved))
			return bind->rule;
	}
	decide_path(rules->tree, resolved, &decision);
	return passes_host_files(decision.rule) ? decision.rule : NULL;
}

static bool is_writable(const struct rules *rules, const struct rule *rule)
{
	for (size_t i = 0; i < rules->native_count; i++)
		if (rules->natives[i].rule == rule)
			return rules->natives[i].writable;
	return rule_is(rule, RULE_WRITE);
}

/* The directory or file that a grant starts from. */
static char *grant_base_path(struct rules *rules, const struct rule *rule)
{
	_cleanup_free_ char *pattern =
		rule_is_from_manifest(rule) ? pattern_escape(rule_pattern(rule)) : xstrdup(rule_pattern(rule));
	_cleanup_(resolution_clear) struct resolution place;

	resolve_pattern(rules, pattern, FOLLOW_TRUSTED, &place);
	for (size_t i = 0; i < rules->native_count; i++)
		if (rules->natives[i].rule == rule)
			return position_path(rules->natives[i].source);
	return position_path(place.position);
}

static void find_sensitive(struct rules *rules, struct strings *out)
{
	_cleanup_strings_ struct strings secret_paths = {0};

	secrets_known_paths(rules->spec.home, &secret_paths);
	/* A grant of the whole home covers keys that are made later, too. */
	for (size_t i = 0; i < secret_paths.count; i++)
		if (access(secret_paths.items[i], F_OK) == 0 || text_equal(path_name(secret_paths.items[i]), ".ssh"))
			strings_push(out, root_resolve(secret_paths.items[i]));
	for (const struct rule *rule = tree_first_rule(rules->tree); rule; rule = rule_next(rule)) {
		_cleanup_free_ char *start = passes_host_files(rule) ? grant_base_path(rules, rule) : NULL;

		if (start && !rule_has_wildcard(rule) && (secret_is(start) || secret_is_session_store(start)))
			strings_add(out, start);
		else if (start)
			secrets_search(start, out);
	}
	strings_sort_unique(out);
}

static void warn_of_secrets(const char *rule, const json_t *paths, json_t *warnings)
{
	_cleanup_buffer_ struct buffer list = {0};

	for (size_t i = 0; i < json_array_size(paths) && i < NAMED_SECRETS; i++)
		buffer_printf(&list, "%s%s", i ? ", " : "", json_string_value(json_array_get(paths, i)));
	if (json_array_size(paths) > NAMED_SECRETS)
		buffer_printf(&list, " and %zu more", json_array_size(paths) - NAMED_SECRETS);
	check_warn(warnings, "SECRET_EXPOSED",
		   "\"%s\" exposes well-known secrets: %s; grant less, or add them to \"deny\"", rule,
		   buffer_text(&list));
}

/* As a word of its own: a short id is a part of almost any path. */
static bool names_session(const char *path, const char *id)
{
	for (const char *at = path + 1; (at = strstr(at, id)); at++)
		if (!isalnum((unsigned char)at[-1]) && !isalnum((unsigned char)at[strlen(id)]))
			return true;
	return false;
}

static void check_sensitive(struct rules *rules, json_t *warnings)
{
	_cleanup_json_ json_t *by_rule = json_object();
	_cleanup_strings_ struct strings paths = {0};
	const char *key;
	json_t *secrets;

	find_sensitive(rules, &paths);
	for (size_t i = 0; i < paths.count; i++) {
		const struct rule *rule = grant_of(rules, paths.items[i]);
		_cleanup_free_ char *text = rule_describe(rule);

		if (rule && secret_is(paths.items[i])) {
			if (!json_object_get(by_rule, text))
				json_object_set_new_nocheck(by_rule, text, json_array());
			json_array_append_new(json_object_get(by_rule, text), json_text(paths.items[i]));
		} else if (rule && !text_equal(rule_key(rule), "session_db") &&
			   !names_session(paths.items[i], rules->spec.session)) {
			check_warn(warnings, "STORE_GRANTED_WHOLE",
				   "\"%s\" grants the session store %s whole; \"session_db\" gives a session only its "
				   "own part",
				   text, paths.items[i]);
		}
	}
	json_object_foreach (by_rule, key, secrets)
		warn_of_secrets(key, secrets, warnings);
	/* A pattern inside a secret directory may match nothing yet. */
	for (const struct rule *rule = tree_first_rule(rules->tree); rule; rule = rule_next(rule))
		if (passes_host_files(rule) && rule_has_wildcard(rule) && !rule_is_overruled(rule) &&
		    secret_is(rule_pattern(rule)))
			check_warn(warnings, "SECRET_EXPOSED", "\"%s: %s\" reaches into a well-known place for secrets",
				   rule_key(rule), rule_pattern(rule));
}

static void check_session_db(const json_t *policy, json_t *warnings)
{
	const json_t *db = json_object_get(policy, "session_db");
	json_t *tables = json_object_get(db, "tables"), *column;
	bool filtered = !json_object_size(tables);
	const char *table;

	if (!db || pattern_has_session(json_get_string(db, "path")))
		return;
	json_object_foreach (tables, table, column)
		filtered = filtered || (json_is_string(column) && !text_equal(json_string_value(column), "*"));
	if (policy_has_db_mode(policy, "private"))
		check_warn(warnings, "STORE_GRANTED_WHOLE",
			   "every session gets the whole store %s, because its mode is \"private\" and its path has no "
			   "${session}",
			   json_get_string(db, "path"));
	else if (!filtered)
		check_warn(warnings, "STORE_GRANTED_WHOLE",
			   "every session gets the same rows of the store %s, because each table that \"tables\" names "
			   "is \"*\", or references one that is; give one the column that holds the session's id",
			   json_get_string(db, "path"));
}

/* A write grant on the root, above it, or inside it. */
static const struct rule *find_write_grant(struct rules *rules, const char *root)
{
	const struct rule *rule = grant_of(rules, root);

	if (is_writable(rules, rule))
		return rule;
	for (rule = tree_first_rule(rules->tree); rule; rule = rule_next(rule)) {
		_cleanup_free_ char *start =
			passes_host_files(rule) && !rule_is_overruled(rule) && is_writable(rules, rule)
				? grant_base_path(rules, rule)
				: NULL;

		if (start && path_covers(root, start))
			return rule;
	}
	return NULL;
}

static void check_writable(struct rules *rules, json_t *warnings)
{
	_cleanup_strings_ struct strings roots = {0};
	const struct rule *rule;
	const json_t *file;
	size_t index;

	json_array_foreach (json_object_get(rules->spec.json, "policy_files"), index, file)
		if ((rule = grant_of(rules, json_string_value(file))) && is_writable(rules, rule))
			check_warn(
				warnings, "POLICY_WRITABLE",
				"\"%s: %s\" lets a session rewrite the policy %s, and so choose the next one's grants",
				rule_key(rule), rule_pattern(rule), json_string_value(file));
	roots_within(&rules->spec, &roots);
	for (size_t i = 0; i < roots.count; i++)
		if ((rule = find_write_grant(rules, roots.items[i])))
			check_warn(warnings, "WITHIN_WRITABLE",
				   "\"%s: %s\" lets a session write in the \"within\" root %s, and so change others' "
				   "skills",
				   rule_key(rule), rule_pattern(rule), roots.items[i]);
}

void check_exposure(struct rules *rules, json_t *warnings)
{
	check_sensitive(rules, warnings);
	check_session_db(rules->spec.policy, warnings);
	check_writable(rules, warnings);
}
