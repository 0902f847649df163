#include "rules/rules.h"

#include <fcntl.h>

#include "base/accents.h"
#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/place.h"

static const char *const sqlite_suffixes[] = {"-wal", "-shm", "-journal"};

/* The same path with any other id, and with any suffix. */
static void place_other_sessions(struct rules *rules, const char *key, const char *pattern)
{
	_cleanup_free_ char *other = pattern_substitute(pattern, PATTERN_OTHER_ID, PATTERN_ANY_ID);
	_cleanup_free_ char *suffixed = xasprintf("%s*", other);

	if (pattern_has_session(pattern))
		place_pattern(rules, &(struct rule){RULE_DENY, key, .hides_other_sessions = true}, pattern, suffixed);
}

/* In NFC and NFD, or a carve-out would silently miss a name that looks just like it. */
static void place_other_accent_forms(struct rules *rules, const struct rule *model, const char *pattern)
{
	_cleanup_free_ char *own = pattern_substitute(pattern, rules->spec.session, rules->spec.session);
	_cleanup_strings_ struct strings others = {0};

	accents_other_spellings(own, &others);
	for (size_t i = 0; i < others.count; i++)
		place_pattern(rules, model, own, others.items[i]);
}

/* Returns the number that ties them to their carve-out, or 0 if the entry has none. */
static unsigned place_exceptions(struct rules *rules, const char *key, const json_t *entry)
{
	const json_t *patterns = json_object_get(entry, "except"), *pattern;
	const struct rule model = {RULE_EXCEPTION, key, .except_group = patterns ? ++rules->tree->except_groups : 0};
	size_t i;

	json_array_foreach (patterns, i, pattern)
		place_for_session(rules, &model, json_string_value(pattern));
	return model.except_group;
}

static void place_list(struct rules *rules, const char *key, enum rule_kind kind)
{
	json_t *entry;
	size_t i;

	json_array_foreach (json_object_get(rules->spec.policy, key), i, entry) {
		const char *pattern = policy_entry_path(entry);
		const struct rule model = {kind, key, .prefers_native = json_get_bool(entry, "native"),
					   .except_group = place_exceptions(rules, key, entry)};
		const struct placed *placed = place_for_session(rules, &model, pattern);

		if (kind == RULE_WRITE)
			place_other_sessions(rules, key, pattern);
		else if (kind == RULE_DENY || kind == RULE_ABSENT)
			place_other_accent_forms(rules, &model, pattern);
		else if (kind == RULE_BIND || kind == RULE_SCRATCH)
			place_native(rules, placed, kind == RULE_SCRATCH || json_get_bool(entry, "write"),
				     json_get_bool(entry, "unfiltered"));
		if (kind == RULE_BIND)
			place_bind_source(rules, placed->rule, json_get_string(entry, "from"));
	}
}

static void place_reserved(struct rules *rules)
{
	const char *paths[] = {rules->spec.state_dir, rules->spec.runtime_dir, "/proc", "/sys"};

	for (size_t i = 0; i < COUNT_OF(paths); i++)
		place_unresolved(rules, &(struct rule){.kind = RULE_RESERVED, .key = "isoview"}, paths[i]);
	for (size_t i = 0; i < COUNT_OF(rules->reserved); i++)
		host_stat(AT_FDCWD, paths[i], &rules->reserved[i]);
	place_unresolved(rules, &(struct rule){RULE_INFO, "isoview", .synthetic = SYNTHETIC_DIRECTORY}, INFO_DIRECTORY);
}

static void place_manifest(struct rules *rules, const char *pattern)
{
	const struct placed *placed =
		place_for_session(rules, &(struct rule){RULE_READ, "manifest", .uncached = true}, pattern);
	_cleanup_buffer_ struct buffer bytes = {0};
	_cleanup_json_ json_t *found = NULL;

	rules->manifest_position = placed->end;
	if (read_live_file(&placed->resolution, &rules->manifest, &bytes))
		found = manifest_parse(&bytes, json_object_get(rules->spec.policy, "skills"), &rules->manifest);
	place_other_sessions(rules, "manifest", pattern);
	deny_temporaries(rules, "manifest", rules->manifest_position);
	place_skills(rules, found);
}

static void place_sqlite_companions(struct rules *rules, const struct rule *model, const char *path)
{
	for (size_t i = 0; i < COUNT_OF(sqlite_suffixes); i++) {
		_cleanup_free_ char *name = xasprintf("%s%s", path, sqlite_suffixes[i]);

		place_unresolved(rules, model, name);
	}
}

/* Denies the names that extend a shared store's, both where the policy spells it and where it really is. */
static void deny_store_suffixes(struct rules *rules, const char *pattern, const char *path)
{
	static const struct rule model = {RULE_DENY, "session_db", .hides_other_sessions = true};
	_cleanup_free_ char *real = pattern_escape(path);
	const char *spellings[] = {pattern, real};

	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		_cleanup_free_ char *extended = xasprintf("%s?*", spellings[i]);

		place_for_session(rules, &model, extended);
	}
}

static void place_session_db(struct rules *rules, const char *pattern)
{
	static const struct rule private = {RULE_WRITE, "session_db", .uncached = true, .is_private_db = true};
	static const struct rule shared = {RULE_PROJECTION, "session_db", .synthetic = SYNTHETIC_PROJECTION,
					   .uncached = true};
	static const struct rule hidden = {RULE_ABSENT, "session_db", .unlogged = true, .unlisted = true,
					   .opens_no_passage = true};
	bool is_private = policy_has_db_mode(rules->spec.policy, "private");
	_cleanup_free_ char *path = NULL;

	rules->db_position = place_for_session(rules, is_private ? &private : &shared, pattern)->end;
	path = position_path(rules->db_position);
	if (!policy_has_db_mode(rules->spec.policy, "member"))
		place_sqlite_companions(rules, is_private ? &private : &hidden, path);
	if (!is_private)
		deny_store_suffixes(rules, pattern, path);
	place_other_sessions(rules, "session_db", pattern);
}

/* Relative, so that it works wherever the view is mounted. */
static void place_info_link(struct rules *rules, const char *directory, const char *name, const struct position *target)
{
	_cleanup_free_ char *path = path_join(directory, name);
	_cleanup_free_ char *real = target ? position_path(target) : NULL;
	const struct position *parent = position_at_path(&rules->tree->root, directory);
	struct rule *rule;

	if (!target || position_find(parent, name))
		return;
	rule = place_unresolved(rules, &(struct rule){RULE_INFO, "isoview", .synthetic = SYNTHETIC_LINK}, path);
	rule->link_target = xasprintf("%s%s", text_equal(directory, INFO_DIRECTORY) ? ".." : "../..", real);
}

static void place_info_directory(struct rules *rules)
{
	static const struct {
		const char *path;
		struct rule model;
	} entries[] = {
		{INFO_DIRECTORY "/skills", {RULE_INFO, "isoview", .synthetic = SYNTHETIC_DIRECTORY}},
		{INFO_DIRECTORY "/session.json",
		 {RULE_INFO, "isoview", .synthetic = SYNTHETIC_SESSION_JSON, .uncached = true}},
		{INFO_DIRECTORY "/denials.jsonl",
		 {RULE_INFO, "isoview", .synthetic = SYNTHETIC_DENIALS, .uncached = true}},
		{INFO_VIEW_MOUNT,
		 {RULE_INFO, "isoview", .synthetic = SYNTHETIC_DIRECTORY, .unlogged = true, .unlisted = true}},
	};

	for (size_t i = 0; i < COUNT_OF(entries); i++)
		place_unresolved(rules, &entries[i].model, entries[i].path);
	place_info_link(rules, INFO_DIRECTORY, "manifest.json", rules->manifest_position);
	place_info_link(rules, INFO_DIRECTORY, "session.db", rules->db_position);
	name_skill_links(rules);
	for (size_t i = 0; i < rules->skill_count; i++)
		if (rules->skills[i].link)
			place_info_link(rules, INFO_DIRECTORY "/skills", rules->skills[i].link,
					rules->skills[i].position);
}

static void place_policy(struct rules *rules)
{
	const json_t *policy = rules->spec.policy;
	const char *manifest = json_get_string(policy, "manifest");
	const char *db = json_get_string(json_object_get(policy, "session_db"), "path");
	const char *handoff = json_get_string(json_object_get(policy, "handoff"), "dir");

	place_list(rules, "deny", RULE_DENY);
	place_list(rules, "absent", RULE_ABSENT);
	place_list(rules, "read", RULE_READ);
	place_list(rules, "write", RULE_WRITE);
	place_repository_grants(rules);
	if (repository_own_pattern(rules))
		place_other_sessions(rules, "repository", repository_own_pattern(rules));
	place_private(rules);
	place_list(rules, "scratch", RULE_SCRATCH);
	place_list(rules, "bind", RULE_BIND);
	if (handoff) {
		place_for_session(rules, &(struct rule){.kind = RULE_WRITE, .key = "handoff"}, handoff);
		place_other_sessions(rules, "handoff", handoff);
	}
	if (db)
		place_session_db(rules, db);
	if (manifest)
		place_manifest(rules, manifest);
	if (!policy_has_base(policy, "none"))
		place_base(rules);
}

struct rules *rules_new(const struct spec *spec, rules_watcher *watch, void *watch_data)
{
	struct rules *rules = xcalloc(1, sizeof(*rules));

	spec_from_json(spec->json, &rules->spec);
	rules->tree = tree_new(rules->spec.session);
	rules->writable = tree_new(rules->spec.session);
	rules->tree->shows_existence = policy_shows_existence(rules->spec.policy);
	rules->watch = watch;
	rules->watch_data = watch_data;
	rules->all_watched = true;

	place_reserved(rules);
	place_writable(rules);
	place_policy(rules);
	place_mount_points(rules);
	place_concealed(rules);
	place_aliases(rules);
	place_repository_limits(rules);
	place_digests(rules);
	set_skill_states(rules);
	place_info_directory(rules);
	place_marks(rules);
	mark_mount_points(rules);
	place_folded_names(&rules->tree->root);

	for (size_t i = 0; i < rules->placed_count; i++)
		resolution_clear(&rules->placed[i].resolution);
	free(TAKE(rules->placed));
	rules->placed_count = 0;
	return rules;
}

struct rules *rules_hold(struct rules *rules)
{
	rules->holds++;
	return rules;
}

void rules_free(struct rules *rules)
{
	if (!rules || rules->holds--)
		return;
	for (size_t i = 0; i < rules->skill_count; i++) {
		free(rules->skills[i].root);
		free(rules->skills[i].name);
		free(rules->skills[i].link);
		free(rules->skills[i].file);
	}
	free(rules->skills);
	free(rules->natives);
	free(rules->manifest.cause);
	free(rules->digests.cause);
	tree_free(rules->tree);
	tree_free(rules->writable);
	spec_clear(&rules->spec);
	free(rules);
}

json_t *rules_grants_to_json(const struct rules *rules)
{
	static const char *const accesses[] = {
		[RULE_SCRATCH] = "scratch", [RULE_BIND] = "bind",   [RULE_PROJECTION] = "read", [RULE_READ] = "read",
		[RULE_PRIVATE] = "private", [RULE_WRITE] = "write", [RULE_EXCEPTION] = NULL};
	_cleanup_json_ json_t *newest_first = json_array();
	json_t *grants = json_array();

	for (const struct rule *rule = rules->tree->rules; rule; rule = rule->next)
		if (accesses[rule->kind] && !rule->overruled)
			json_array_append_new(newest_first,
					      json_pack("{s:o, s:s, s:s}", "path", json_text(rule->pattern), "access",
							accesses[rule->kind], "source", rule->key));
	for (size_t i = json_array_size(newest_first); i; i--)
		json_array_append(grants, json_array_get(newest_first, i - 1));
	return grants;
}
