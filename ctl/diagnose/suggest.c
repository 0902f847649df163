#include "diagnose/suggest.h"

#include "access/permit.h"
#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/edit.h"
#include "diagnose/roots.h"
#include "diagnose/routine.h"
#include "diagnose/secrets.h"
#include "diagnose/suggest-filter.h"
#include "rules/probe.h"
#include "session/log.h"

/*
 * The log ends a path at the first component refused. An absent rule for this name grants nothing, but lets the
 * session pass through a directory, so that the next log shows what it wanted in there.
 */
#define PASSAGE_NAME ".isoview-passage"

struct candidates {
	struct suggest_filter filter;
	json_t *read, *write, *passage; /* sets of paths */
	json_t *made_in;                /* directory: the first path that was to be made in it */
	struct suggestion *out;
};

static bool is_one_of(const char *op, const char *words)
{
	_cleanup_free_ char *word = xasprintf(" %s ", op);

	return strstr(words, word);
}

static bool makes_name(const char *op)
{
	return is_one_of(op, " create mkdir mknod symlink link rename ");
}

static bool may_propose(const struct candidates *candidates, const char *path, bool write)
{
	return !suggest_filter_reason(&candidates->filter, path, write) &&
	       !suggest_filter_is_too_wide(&candidates->filter, path);
}

/* git's files change together, and many are named by their content. */
static char *git_directory_of(const char *path)
{
	const char *found = strstr(path, "/.git/");

	return found ? xstrndup(path, (size_t)(found - path) + strlen("/.git")) : NULL;
}

/* A second new name in one directory is likely a temporary one, which would be different at each run. */
static void add_write_candidate(struct candidates *candidates, const char *op, const char *path)
{
	_cleanup_free_ char *parent = path_parent(path);
	_cleanup_free_ char *git = git_directory_of(path);
	const char *first = json_get_string(candidates->made_in, parent);

	if (git && may_propose(candidates, git, true))
		json_object_set_new(candidates->write, git, json_true());
	json_object_set_new(candidates->write, path, json_true());
	if (makes_name(op) && !text_equal(first, path) && !json_object_get(candidates->write, parent) &&
	    may_propose(candidates, parent, true))
		json_object_set_new(candidates->write, parent, json_true());
}

/* The log carries on from run to run, so it also holds what the policy has come to allow. */
static bool is_allowed_now(const struct rules *rules, const char *op, const char *path, bool write)
{
	struct decision decision;

	decide_path(rules->tree, path, &decision);
	if (write)
		return decide_write(&decision) == 0;
	return text_equal(op, "list") ? decision_is_listable(&decision) : decision_may_traverse(&decision);
}

/* Returns why the refusal leads to no grant, or NULL. */
static const char *consider_refusal(struct candidates *candidates, const json_t *line)
{
	const char *op = json_get_string(line, "op"), *path = json_get_string(line, "path"), *why;
	bool write = !is_one_of(op, " lookup exec stat access statfs list open read readlink getxattr listxattr ");
	_cleanup_free_ char *parent = path_parent(path);

	if (text_equal(json_get_string(line, "reason"), "host_permissions"))
		return "the host's permissions refuse it";
	if (makes_name(op) && !json_object_get(candidates->made_in, parent))
		json_object_set_new(candidates->made_in, parent, json_string(path));
	if (is_allowed_now(candidates->filter.rules, op, path, write))
		return NULL;
	/* The log spells such a byte \xNN, and a policy cannot spell it at all. */
	if (strstr(path, "\\x"))
		return "its name may not be UTF-8";
	why = suggest_filter_reason(&candidates->filter, path, write);
	if (why)
		return why;
	if (!suggest_filter_is_too_wide(&candidates->filter, path)) {
		if (write)
			add_write_candidate(candidates, op, path);
		else
			json_object_set_new(candidates->read, path, json_true());
	} else if (text_equal(op, "lookup")) {
		json_object_set_new(candidates->passage, path, json_true());
	} else {
		return "it holds too much to grant whole";
	}
	return NULL;
}

/* Most programs do without what they probe for. But where it exists, this one may be the exception. */
static bool could_matter(const struct candidates *candidates, const json_t *probe)
{
	const char *path = json_get_string(probe, "path");

	return text_equal(json_get_string(probe, "reason"), "no_grant") && access(path, F_OK) == 0 &&
	       !is_allowed_now(candidates->filter.rules, json_get_string(probe, "op"), path, false) &&
	       !suggest_filter_reason(&candidates->filter, path, false);
}

static void consider_log(struct candidates *candidates, const json_t *lines, bool probes_too)
{
	const json_t *line;
	size_t i;

	json_array_foreach (lines, i, line) {
		const char *path = json_get_string(line, "path"), *why = NULL;
		bool routine = refusal_is_routine(line);

		if (routine && !could_matter(candidates, line))
			continue;
		if (routine && !probes_too)
			candidates->out->probes++;
		else
			why = consider_refusal(candidates, line);
		if (why)
			json_object_set_new(candidates->out->withheld, path, json_string(why));
	}
}

/* Whether the set holds a directory above `path`. */
static bool is_beneath(const json_t *set, const char *path)
{
	for (const char *end = path; (end = strchr(end + 1, '/'));)
		if (json_object_getn(set, path, (size_t)(end - path)))
			return true;
	return false;
}

static void add(struct candidates *candidates, json_t *policy, const char *key, const char *path)
{
	const char *pattern = edit_add_path(policy, key, path);

	if (pattern)
		json_array_append_new(candidates->out->added, json_pack("[s,s]", key, pattern));
	else
		json_object_set_new_nocheck(candidates->out->withheld, path, json_string("a policy cannot spell it"));
}

static void deny_secrets(struct candidates *candidates, json_t *policy, const char *path)
{
	_cleanup_free_ char *resolved = root_resolve(path);
	_cleanup_strings_ struct strings secrets = {0};
	struct decision decision;

	secrets_search(resolved, &secrets);
	for (size_t i = 0; i < secrets.count; i++) {
		decide_path(candidates->filter.rules->tree, secrets.items[i], &decision);
		if (!decision.rule)
			add(candidates, policy, "deny", secrets.items[i]);
	}
}

/* Removes a rule that the new grant makes needless, or that would tie with it and win. */
static void remove_rule(const struct candidates *candidates, json_t *policy, const char *key, const char *path)
{
	_cleanup_free_ char *pattern = pattern_escape(path);

	json_decref(edit_remove(policy, key, pattern, candidates->filter.rules->spec.session));
}

static void grant(struct candidates *candidates, json_t *policy, const char *key, const char *path)
{
	remove_rule(candidates, policy, "read", path);
	add(candidates, policy, key, path);
	deny_secrets(candidates, policy, path);
	for (const char *end = path; (end = strchr(end + 1, '/'));) {
		_cleanup_free_ char *passage = xasprintf("%.*s/" PASSAGE_NAME, (int)(end - path), path);

		remove_rule(candidates, policy, "absent", passage);
	}
}

static void apply(struct candidates *candidates, json_t *policy)
{
	const char *path;
	json_t *unused;

	json_object_foreach (candidates->write, path, unused)
		if (!is_beneath(candidates->write, path))
			grant(candidates, policy, "write", path);
	json_object_foreach (candidates->read, path, unused)
		if (!json_object_get(candidates->write, path) && !is_beneath(candidates->write, path) &&
		    !is_beneath(candidates->read, path))
			grant(candidates, policy, "read", path);
	json_object_foreach (candidates->passage, path, unused) {
		_cleanup_free_ char *passage = path_join(path, PASSAGE_NAME);

		add(candidates, policy, "absent", passage);
	}
}

static int list_others(const struct session *session, struct strings *ids, struct strings *paths, struct error *err)
{
	_cleanup_json_ json_t *records = NULL;
	const json_t *record;
	size_t i;

	if (store_list_sessions(session->registry->store, &records, err) < 0)
		return -1;
	json_array_foreach (records, i, record) {
		const char *id = json_get_string(record, "session");

		if (!id || text_equal(id, session->id))
			continue;
		strings_add(ids, id);
		suggest_filter_add_session_paths(json_object_get(json_object_get(record, "spec"), "policy"), id, paths);
	}
	return 0;
}

int suggest_policy(const struct session *session, bool probes_too, struct suggestion *ret, struct error *err)
{
	_cleanup_rules_ struct rules *rules = rules_new(&session->spec, NULL, NULL);
	_cleanup_json_ json_t *policy = json_deep_copy(session->spec.policy);
	_cleanup_json_ json_t *sets = json_pack("[{},{},{},{}]");
	_cleanup_strings_ struct strings other_ids = {0};
	_cleanup_strings_ struct strings other_paths = {0};
	_cleanup_json_ json_t *log = NULL;
	struct candidates candidates = {{rules, &other_ids, &other_paths}, json_array_get(sets, 0),
					json_array_get(sets, 1),           json_array_get(sets, 2),
					json_array_get(sets, 3),           ret};

	*ret = (struct suggestion){.added = json_array(), .withheld = json_object()};
	if (session_refusals(session, 0, &log, err) < 0 || list_others(session, &other_ids, &other_paths, err) < 0)
		return -1;
	consider_log(&candidates, json_object_get(log, "refusals"), probes_too);
	apply(&candidates, policy);
	return policy_canonical(policy, &(struct pattern_origin){0}, &ret->policy, err);
}

void suggestion_clear(struct suggestion *suggestion)
{
	json_decref(suggestion->policy);
	json_decref(suggestion->added);
	json_decref(suggestion->withheld);
	*suggestion = (struct suggestion){0};
}
