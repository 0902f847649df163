#include "diagnose/remedy.h"

#include "base/alloc.h"
#include "base/text.h"
#include "diagnose/edit.h"
#include "diagnose/layers.h"

/* Each link on the way can take an edit of its own. */
#define EDIT_LIMIT 8

static bool policy_is_in_the_way(const struct walk *walk)
{
	return walk->error && walk->error != -EISDIR &&
	       (walk->reason == REASON_NO_GRANT || walk->reason == REASON_READ_ONLY ||
		walk->reason == REASON_DENY_RULE || walk->reason == REASON_ABSENT_RULE);
}

/* A deeper grant gets past a carve-out. At the same depth the carve-out wins, so it has to go. */
static json_t *edit_once(const struct attempt *attempt, json_t *policy)
{
	const struct walk *walk = &attempt->walk;
	const char *key = attempt->question.write ? "write" : "read", *added;
	const char *dots = strstr(walk->resolved, "/../");
	_cleanup_free_ char *path = xstrndup(walk->resolved, dots ? (size_t)(dots - walk->resolved) : SIZE_MAX);
	struct decision decision;
	const struct rule *tie;
	_cleanup_json_ json_t *removed = NULL;

	decide_path(attempt->rules->tree, path, &decision);
	/* A write grant would let the session choose what the host's git runs. */
	if (decision.access == ACCESS_READ && text_equal(rule_key(decision.rule), "repository"))
		return NULL;
	tie = decision.exact && !rule_is_from_base_profile(decision.rule) && !rule_is_from_manifest(decision.rule)
		      ? decision.rule
		      : NULL;
	if (layers_profile_gives_rule(&attempt->rules->spec, tie))
		return NULL;
	if (tie && (text_equal(rule_key(tie), "deny") || text_equal(rule_key(tie), "absent") ||
		    text_equal(rule_key(tie), "read"))) {
		removed = edit_remove(policy, rule_key(tie), rule_pattern(tie), attempt->rules->spec.session);
		return json_pack("{s:s, s:s, s:s}", "action", "remove", "key", rule_key(tie), "value",
				 policy_entry_path(removed));
	}
	added = tie ? NULL : edit_add_path(policy, key, path);
	return added ? json_pack("{s:s, s:s, s:s}", "action", "add", "key", key, "value", added) : NULL;
}

static bool edit_until_allowed(const struct attempt *attempt, json_t *policy, json_t *edits)
{
	const struct spec *spec = &attempt->rules->spec;
	_cleanup_error_ struct error ignored = {0};
	_cleanup_spec_ struct spec edited = {0};
	_cleanup_attempt_ struct attempt next = {0};

	if (!policy_is_in_the_way(&attempt->walk))
		return !attempt->walk.error || attempt->walk.reason == REASON_MISSING ||
		       attempt->walk.reason == REASON_HOST_PERMISSIONS || attempt->walk.error == -EISDIR;
	if (json_array_size(edits) == EDIT_LIMIT || json_array_append_new(edits, edit_once(attempt, policy)) < 0)
		return false;
	spec_with_policy(spec, policy, spec->digest, spec->policy_file, &edited);
	return attempt_run(&edited, attempt->question, &next, &ignored) == 0 &&
	       edit_until_allowed(&next, policy, edits);
}

json_t *remedy_find(const struct attempt *attempt)
{
	_cleanup_json_ json_t *policy = json_deep_copy(attempt->rules->spec.policy);
	json_t *edits = json_array();

	/* A grant would not reach into a bind. */
	if ((attempt->walk.state.mount_kind == ON_BIND && !attempt->walk.state.in_native_grant) ||
	    !edit_until_allowed(attempt, policy, edits))
		json_array_clear(edits);
	return edits;
}
