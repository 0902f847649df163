#include "session/amendments.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/resolve.h"

int amendment_parse_path(const char *text, char **ret_path, struct error *err)
{
	_cleanup_free_ char *absolute = path_absolute(text);
	_cleanup_free_ char *escaped = absolute ? pattern_escape(absolute) : NULL;
	_cleanup_error_ struct error unfit = {0};
	_cleanup_free_ char *pattern = NULL;

	if (!*text)
		return error_set(err, ERR_USAGE, "PATH is empty");
	if (!absolute)
		return error_set_errno(err, ERR_PATH_MISSING, errno, "cannot find the working directory");
	if (pattern_parse(escaped, PATTERN_LITERAL, &(struct pattern_origin){0}, &pattern, &unfit) < 0) {
		error_set(err, ERR_USAGE, "no rule can name %.300s: %s", absolute, unfit.message);
		return error_hint(err, "spell the path in another way, or name a directory that holds it");
	}
	*ret_path = pattern_unescape(pattern);
	return 0;
}

json_t *amendments_base_policy(const struct spec *spec)
{
	json_t *policy = json_object_get(spec->json, "unamended_policy");

	return policy ? policy : spec->policy;
}

void amendments_strip(const struct spec *spec, struct spec *ret)
{
	spec_with_policy(spec, amendments_base_policy(spec), spec->digest, spec->policy_file, ret);
	json_object_del(ret->json, "unamended_policy");
	json_object_del(ret->json, "amendments");
}

struct rules *amendments_base_rules(const struct spec *spec)
{
	_cleanup_spec_ struct spec plain = {0};

	amendments_strip(spec, &plain);
	return rules_new(&plain, NULL, NULL);
}

static bool has_access(const json_t *amendment, const char *access)
{
	return text_equal(json_get_string(amendment, "access"), access);
}

static const char *resolved_of(const json_t *amendment)
{
	return json_get_string(amendment, "resolved");
}

/* The deepest of the first `count` amendments that is at or above `path`, or NULL. */
static const json_t *find_nearest(const json_t *amendments, size_t count, const char *path)
{
	while (count--)
		if (path_covers(resolved_of(json_array_get(amendments, count)), path))
			return json_array_get(amendments, count);
	return NULL;
}

/* Where a rule for `path` would land. `ret_blocked` may be NULL. */
static char *resolve(struct rules *rules, const char *path, enum following following, bool *ret_blocked)
{
	_cleanup_(resolution_clear) struct resolution resolution;

	resolve_path(rules, path, following, &resolution);
	if (ret_blocked)
		*ret_blocked = resolution.blocked;
	return position_path(resolution.position);
}

static void add_path(json_t *object, const char *key, const char *path)
{
	_cleanup_free_ char *pattern = pattern_escape(path);

	if (!json_object_get(object, key))
		json_object_set_new(object, key, json_array());
	json_array_append_new(json_object_get(object, key), json_text(pattern));
}

/*
 * For one of the policy's own grants. Beneath a revoked directory it would win as the deeper rule, so it gets a deny of
 * its own. Returns whether a write amendment names the same place.
 */
static bool amend_own_grant(struct rules *rules, const json_t *amendments, const char *path, json_t *policy)
{
	_cleanup_free_ char *resolved = resolve(rules, path, FOLLOW_TRUSTED, NULL);
	const json_t *nearest = find_nearest(amendments, json_array_size(amendments), resolved);

	if (has_access(nearest, "deny"))
		add_path(policy, "deny", resolved);
	return has_access(nearest, "write") && text_equal(resolved_of(nearest), resolved);
}

static void amend_own_grants(struct rules *rules, const json_t *amendments, json_t *policy)
{
	static const char *const keys[] = {"read", "write"};
	const json_t *worktree;
	size_t i;

	for (size_t k = 0; k < COUNT_OF(keys); k++) {
		json_t *list = json_object_get(policy, keys[k]);

		for (i = json_array_size(list); i--;) {
			const char *pattern = policy_entry_path(json_array_get(list, i));
			_cleanup_free_ char *path = pattern_path(pattern, rules->spec.session);

			/* At equal depth, "read" would win over the new "write". */
			if (!pattern_has_wildcard(pattern) && amend_own_grant(rules, amendments, path, policy) &&
			    text_equal(keys[k], "read"))
				json_array_remove(list, i);
		}
	}
	json_array_foreach (json_object_get(json_object_get(rules->spec.json, "repository"), "write"), i, worktree)
		amend_own_grant(rules, amendments, json_string_value(worktree), policy);
}

/* Whether the host's own file is served, and not one of the session's or of isoview's making. */
static bool serves_host(const struct decision *decision, bool write)
{
	return rule_is(decision->rule, RULE_WRITE) || (!write && rule_is(decision->rule, RULE_READ));
}

/* `rules` are those in force above the path. */
static void add_grant(const struct rules *rules, const json_t *amendment, json_t *policy)
{
	const char *path = json_get_string(amendment, "path");
	bool write = has_access(amendment, "write");
	struct decision decision;

	decide_path(rules->tree, resolved_of(amendment), &decision);
	/* A needless rule could not be added inside a native directory. But a skill may leave the manifest. */
	if (serves_host(&decision, write) && !rule_is_from_manifest(decision.rule) &&
	    text_equal(path, resolved_of(amendment)))
		return;
	/* A deeper "read" would take writing away. */
	add_path(policy, write || serves_host(&decision, true) ? "write" : "read", path);
}

static struct rules *rules_with_policy(const struct spec *spec, const json_t *policy)
{
	_cleanup_json_ json_t *copy = json_deep_copy(policy);
	_cleanup_spec_ struct spec other = {0};

	spec_with_policy(spec, copy, spec->digest, spec->policy_file, &other);
	return rules_new(&other, NULL, NULL);
}

/* `rules` are those of a spec without amendments. */
static int apply(struct rules *rules, json_t *amendments, struct spec *ret, struct error *err)
{
	const struct spec *plain = &rules->spec;
	_cleanup_json_ json_t *policy = json_deep_copy(plain->policy);
	_cleanup_json_ json_t *canonical = NULL;
	const json_t *amendment;
	size_t i;

	amend_own_grants(rules, amendments, policy);
	json_array_foreach (amendments, i, amendment) {
		_cleanup_rules_ struct rules *amended = NULL;

		if (has_access(amendment, "deny")) {
			/* Both, so that pointing a link elsewhere opens neither the old target nor the new. */
			add_path(policy, "deny", json_get_string(amendment, "path"));
			add_path(policy, "deny", resolved_of(amendment));
			continue;
		}
		if (find_nearest(amendments, i, resolved_of(amendment)))
			amended = rules_with_policy(plain, policy);
		add_grant(amended ? amended : rules, amendment, policy);
	}
	if (policy_canonical(policy, &(struct pattern_origin){0}, &canonical, err) < 0)
		return -1;
	spec_with_policy(plain, canonical, plain->digest, plain->policy_file, ret);
	json_object_set(ret->json, "unamended_policy", plain->policy);
	json_object_set(ret->json, "amendments", amendments);
	return 0;
}

static int overrule(const json_t *grant, const char *why, const struct rule *rule, struct error *err)
{
	_cleanup_free_ char *description = rule_describe(rule);

	error_set(err, ERR_GRANT_OVERRULED, "%s %s (%s)", json_get_string(grant, "path"), why,
		  description ? description : "no rule");
	error_detail(err, "rule", json_text(description));
	return -1;
}

/* A literal grant would win over each of these, as the deeper rule. `rules` have no amendments. */
static int check_against_policy(struct rules *rules, const json_t *grant, struct error *err)
{
	bool blocked;
	_cleanup_free_ char *resolved = resolve(rules, json_get_string(grant, "path"), FOLLOW_TRUSTED, &blocked);
	struct decision decision;

	if (blocked) {
		error_set(err, ERR_GRANT_OVERRULED,
			  "%s goes through a link that a session could have written, or a loop",
			  json_get_string(grant, "path"));
		return error_hint(err, "look where the link leads, and grant that path if it is the one you mean");
	}
	decide_path(rules->tree, resolved, &decision);
	if (rule_hides_other_sessions(decision.policy_rule))
		return overrule(grant, "is another session's", decision.policy_rule, err);
	if (rule_is_final(decision.rule)) {
		overrule(grant, "is reserved", decision.rule, err);
		return error_hint(err, "no policy can grant it");
	}
	if (rule_is_carve_out(decision.policy_rule))
		return overrule(grant, "is under a carve-out of the policy", decision.policy_rule, err);
	if (has_access(grant, "write") && decision.access == ACCESS_READ && decision.policy_rule &&
	    !text_equal(rule_key(decision.rule), "read"))
		return overrule(grant, "is kept read-only", decision.rule, err);
	return 0;
}

/* What is left to lose against is a stricter rule at the same depth. */
static int check_effect(const struct spec *amended, const json_t *grant, struct error *err)
{
	_cleanup_rules_ struct rules *rules = rules_new(amended, NULL, NULL);
	struct decision decision;

	decide_path(rules->tree, resolved_of(grant), &decision);
	if (serves_host(&decision, has_access(grant, "write")))
		return 0;
	overrule(grant, "has a stricter rule of its own", decision.rule, err);
	/* `update` cannot change "private". */
	if (decision_is_private(&decision))
		return error_hint(err, "nothing was changed; grant a path inside it, or start the session again under "
				       "a policy without that rule");
	return -1;
}

/* A grant replaces the amendment of its own path. A revocation replaces those beneath it too. */
static bool replaces(const json_t *newer, const json_t *older)
{
	static const char *const spellings[] = {"path", "resolved"};

	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		const char *above = json_get_string(newer, spellings[i]), *path = json_get_string(older, spellings[i]);

		if (text_equal(above, path) ||
		    (has_access(newer, "deny") && !has_access(older, "deny") && path_covers(above, path)))
			return true;
	}
	return false;
}

static json_t *without_replaced(const json_t *amendments, const json_t *added)
{
	json_t *list = json_array(), *amendment;
	size_t i;

	json_array_foreach (amendments, i, amendment)
		if (!replaces(added, amendment))
			json_array_append(list, amendment);
	return list;
}

static json_t *with_amendment(const json_t *amendments, json_t *added)
{
	json_t *list = without_replaced(amendments, added), *amendment;
	size_t i, before = 0;

	json_array_foreach (list, i, amendment)
		before += strcmp(resolved_of(amendment), resolved_of(added)) < 0;
	json_array_insert(list, before, added);
	return list;
}

/*
 * Where a private file or the session's part of a store was revoked, a grant only takes the deny away. A rule of its
 * own would lose to the policy's, or show the host's file in that place. Returns whether this is such a grant.
 */
static bool give_back_own(struct rules *rules, const json_t *amendments, const json_t *grant, struct spec *ret)
{
	const json_t *nearest = find_nearest(amendments, json_array_size(amendments), resolved_of(grant));
	_cleanup_json_ json_t *others = without_replaced(amendments, grant);
	_cleanup_error_ struct error ignored = {0};
	_cleanup_rules_ struct rules *lifted_rules = NULL;
	_cleanup_spec_ struct spec lifted = {0};
	struct decision decision;

	if (!has_access(nearest, "deny") || !replaces(grant, nearest) || apply(rules, others, &lifted, &ignored) < 0)
		return false;
	lifted_rules = rules_new(&lifted, NULL, NULL);
	decide_path(lifted_rules->tree, resolved_of(grant), &decision);
	return (decision_is_private(&decision) || rule_is(decision.rule, RULE_PROJECTION)) &&
	       spec_from_json(lifted.json, ret) == 0;
}

static void remember_writable(struct spec *spec, const char *path)
{
	json_t *earlier = json_object_get(spec->json, "once_writable");

	/* The list is shared with the spec that this one was made from. */
	json_object_set_new(spec->json, "once_writable", earlier ? json_copy(earlier) : json_array());
	add_path(spec->json, "once_writable", path);
}

int amendments_add(const struct spec *spec, struct amendment amendment, struct spec *ret, struct error *err)
{
	const json_t *earlier = json_object_get(spec->json, "amendments");
	bool grants = !text_equal(amendment.access, "deny");
	_cleanup_spec_ struct spec amended = {0};
	_cleanup_rules_ struct rules *rules = amendments_base_rules(spec);
	_cleanup_free_ char *resolved = resolve(rules, amendment.path, grants ? FOLLOW_TRUSTED : FOLLOW_ALL, NULL);
	_cleanup_json_ json_t *added = NULL;
	_cleanup_json_ json_t *amendments = NULL;
	_cleanup_free_ char *checked = NULL;

	if (amendment_parse_path(resolved, &checked, err) < 0)
		return -1;
	added = json_pack("{s:s, s:s, s:s}", "path", amendment.path, "resolved", checked, "access", amendment.access);
	if (grants && check_against_policy(rules, added, err) < 0)
		return -1;
	if (grants && give_back_own(rules, earlier, added, ret))
		return 0;
	amendments = with_amendment(earlier, added);
	if (apply(rules, amendments, &amended, err) < 0 || (grants && check_effect(&amended, added, err) < 0))
		return -1;
	if (has_access(added, "write"))
		remember_writable(&amended, checked);
	return spec_from_json(amended.json, ret);
}

int amendments_carry_over(const struct spec *old, const struct spec *plain, json_t *notes, struct spec *ret,
			  struct error *err)
{
	const json_t *amendments = json_object_get(old->json, "amendments");
	_cleanup_rules_ struct rules *rules = NULL;
	_cleanup_json_ json_t *kept = json_array();
	json_t *amendment;
	size_t i;

	if (!json_array_size(amendments))
		return spec_from_json(plain->json, ret);
	rules = rules_new(plain, NULL, NULL);
	json_array_foreach (amendments, i, amendment) {
		_cleanup_error_ struct error why = {0};

		if (!has_access(amendment, "deny") && check_against_policy(rules, amendment, &why) < 0) {
			json_array_append_new(notes, json_sprintf("a grant is dropped: %s", why.message));
			continue;
		}
		json_array_append(kept, amendment);
		json_array_append_new(notes,
				      json_sprintf("an amendment stays: %s %s", json_get_string(amendment, "access"),
						   json_get_string(amendment, "path")));
	}
	return json_array_size(kept) ? apply(rules, kept, ret, err) : spec_from_json(plain->json, ret);
}

const char *amendments_access_in_force(struct rules *rules, struct amendment amendment)
{
	_cleanup_free_ char *resolved = resolve(rules, amendment.path, FOLLOW_TRUSTED, NULL);
	struct decision decision;

	decide_path(rules->tree, resolved, &decision);
	return text_equal(amendment.access, "read") && decision.access == ACCESS_WRITE ? "write" : amendment.access;
}
