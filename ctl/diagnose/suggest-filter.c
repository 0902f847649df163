#include "diagnose/suggest-filter.h"

#include <dirent.h>
#include <fnmatch.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/layers.h"
#include "diagnose/roots.h"
#include "diagnose/secrets.h"
#include "diagnose/tools.h"

static void add_own_path(const char *pattern, const char *session, struct strings *out)
{
	_cleanup_free_ char *path = pattern && pattern_has_session(pattern) ? pattern_path(pattern, session) : NULL;

	if (path)
		strings_push(out, root_resolve(path));
}

static void add_session_paths(const json_t *policy, const char *session, struct strings *out)
{
	static const char *const lists[] = {"read", "write", "bind"};
	const json_t *entry;
	size_t i;

	add_own_path(json_get_string(policy, "manifest"), session, out);
	add_own_path(json_get_string(policy, "repository"), session, out);
	add_own_path(json_get_string(json_object_get(policy, "session_db"), "path"), session, out);
	add_own_path(json_get_string(json_object_get(policy, "handoff"), "dir"), session, out);
	for (size_t k = 0; k < COUNT_OF(lists); k++)
		json_array_foreach (json_object_get(policy, lists[k]), i, entry)
			add_own_path(policy_entry_path(entry), session, out);
}

int suggest_filter_list_others(const struct session *session, struct strings *ids, struct strings *paths,
			       struct error *err)
{
	_cleanup_json_ json_t *rows = NULL;
	const json_t *row;
	size_t i;

	if (store_list_policies_with(session->registry->store, PATTERN_SESSION, &rows, err) < 0)
		return -1;
	json_array_foreach (rows, i, row) {
		const char *id = json_get_string(row, "session");

		if (!id || text_equal(id, session->id))
			continue;
		strings_add(ids, id);
		add_session_paths(json_object_get(row, "policy"), id, paths);
	}
	return 0;
}

static bool is_in_other_session(const struct suggest_filter *filter, const char *path)
{
	for (size_t i = 0; i < filter->other_paths->count; i++)
		if (path_covers(filter->other_paths->items[i], path))
			return true;
	return false;
}

static bool names_other_session(const struct suggest_filter *filter, const char *path)
{
	_cleanup_free_ char *copy = xstrdup(path);

	component_foreach (name, copy) {
		for (size_t i = 0; i < filter->other_ids->count; i++) {
			const char *suffix = text_after(name, filter->other_ids->items[i]);

			if (suffix && (!*suffix || *suffix == '.'))
				return true;
		}
	}
	return false;
}

/* Unlike a write grant, a read grant with ${session} in it brings no rule for the other ids. */
static bool matches_other_session_read_grant(const struct spec *spec, const char *path)
{
	json_t *entry;
	size_t i;

	json_array_foreach (json_object_get(spec->policy, "read"), i, entry) {
		_cleanup_free_ char *any = pattern_substitute(policy_entry_path(entry), "*", "*");
		_cleanup_free_ char *own = pattern_path(policy_entry_path(entry), spec->session);
		_cleanup_free_ char *resolved = root_resolve(any);

		if (pattern_has_session(policy_entry_path(entry)) && !root_covers(own, path) &&
		    fnmatch(resolved, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
			return true;
	}
	return false;
}

bool suggest_filter_is_other_sessions(const struct suggest_filter *filter, const char *path)
{
	return is_in_other_session(filter, path) || matches_other_session_read_grant(&filter->rules->spec, path);
}

static bool touches_repository(const struct spec *spec, const char *path)
{
	const char *pattern = json_get_string(json_object_get(spec->policy, "handoff"), "repo");
	_cleanup_free_ char *repo = pattern ? pattern_path(pattern, spec->session) : NULL;
	_cleanup_free_ char *resolved = repo ? root_resolve(repo) : NULL;

	return resolved && (path_covers(resolved, path) || path_covers(path, resolved));
}

static const char *reason_for_write(const struct rules *rules, const struct decision *decision, const char *path)
{
	_cleanup_strings_ struct strings files = {0};

	if (decision->access == ACCESS_READ && !text_equal(rule_key(decision->rule), "read"))
		return "it is meant to be read-only";
	if (touches_repository(&rules->spec, path))
		return "the session could write to its hand-off's repository";
	layers_files(&rules->spec, &files);
	for (size_t i = 0; i < files.count; i++)
		if (path_covers(path, files.items[i]))
			return "the session could rewrite its policy";
	return NULL;
}

static const char *reason_for_path(const struct suggest_filter *filter, const char *path, bool write)
{
	const struct rules *rules = filter->rules;
	struct decision decision;
	enum reason reason;

	decide_path(rules->tree, path, &decision);
	reason = decision_reason(&decision);
	if (reason == REASON_OTHER_SESSION || names_other_session(filter, path) ||
	    suggest_filter_is_other_sessions(filter, path))
		return "it is another session's";
	if (reason == REASON_RESERVED || path_covers("/dev", path))
		return "it is reserved";
	if (rule_is_carve_out(decision.rule) && !rule_is_from_base_profile(decision.rule))
		return "a carve-out covers it";
	if (secret_is(path))
		return "it is a well-known place for secrets";
	if (secret_is_session_store(path))
		return "it is named like a store of all sessions";
	if (decision.verified)
		return "the list of digests decides what opens in a skill";
	if (write && rules->digests_position && decision.position == rules->digests_position)
		return "it is the list of digests";
	if (roots_hold(&rules->spec, path))
		return "skills are granted by the manifest";
	return write ? reason_for_write(rules, &decision, path) : NULL;
}

const char *suggest_filter_reason(const struct suggest_filter *filter, const char *path, bool write)
{
	_cleanup_free_ char *resolved = root_resolve(path);
	const char *reason = reason_for_path(filter, path, write);

	return reason || text_equal(path, resolved) ? reason : reason_for_path(filter, resolved, write);
}

static bool holds_other_session(const struct suggest_filter *filter, const char *directory)
{
	DIR *listing = opendir(directory);
	bool found = false;

	for (size_t i = 0; i < filter->other_paths->count && !found; i++)
		found = path_covers(directory, filter->other_paths->items[i]);
	for (const struct dirent *entry; listing && !found && (entry = readdir(listing));)
		found = names_other_session(filter, entry->d_name);
	if (listing)
		closedir(listing);
	return found;
}

bool suggest_filter_is_too_wide(const struct suggest_filter *filter, const char *path)
{
	const char *home = filter->rules->spec.home;
	_cleanup_free_ char *real_home = home ? root_resolve(home) : NULL;
	_cleanup_free_ char *resolved = root_resolve(path);
	_cleanup_free_ char *parent = path_parent(resolved);
	_cleanup_strings_ struct strings held = {0};
	struct stat st;

	if (stat(resolved, &st) < 0 || !S_ISDIR(st.st_mode))
		return false;
	if (text_equal(parent, "/") || text_equal(parent, "/home") || tools_match("shared_directories", resolved) ||
	    holds_other_session(filter, resolved))
		return true;
	secrets_known_paths(real_home, &held);
	roots_within(&filter->rules->spec, &held);
	for (size_t i = 0; i < held.count; i++)
		if (path_covers(resolved, held.items[i]))
			return true;
	return false;
}
