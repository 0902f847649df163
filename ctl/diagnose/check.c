/* Rules that do not do what they seem to. check-exposure.c has those that do too much. */
#include "diagnose/check.h"

#include "base/accents.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/layers.h"
#include "diagnose/roots.h"
#include "rules/native.h"
#include "rules/resolve.h"
#include "session/skill-audit.h"

struct checker {
	struct rules *rules;
	bool real_session;
	json_t *warnings;
};

/* A path that the pattern matches, and that no narrower pattern would. */
static char *sample_path(const struct resolution *resolution)
{
	_cleanup_free_ char *start = position_path(resolution->position);
	struct buffer sample = {0};

	buffer_printf(&sample, "%s/", start);
	for (const char *at = resolution->rest; *at; at++) {
		if (*at == '*' || *at == '?')
			buffer_add(&sample, *at == '*' ? "\177 any name at all \177" : "\177");
		else
			buffer_add_char(&sample, *(at += *at == '\\'));
	}
	return buffer_take(&sample);
}

static void check_wins(struct checker *checker, const char *key, const char *pattern, const struct resolution *place)
{
	_cleanup_free_ char *sample = sample_path(place);
	_cleanup_free_ char *winner = NULL;
	struct decision decision;

	decide_path(checker->rules->tree, sample, &decision);
	/* An implied rule takes only other sessions' names from a pattern. */
	if (!decision.rule || rule_hides_other_sessions(decision.rule) || text_equal(rule_key(decision.rule), key))
		return;
	winner = rule_describe(decision.rule);
	check_warn(checker->warnings, "RULE_NEVER_WINS", "\"%s: %s\" has no effect, because \"%s\" outranks it", key,
		   pattern, winner);
}

static void check_native(struct checker *checker, const char *key, const char *pattern, const struct resolution *place)
{
	_cleanup_free_ char *path = *place->rest ? sample_path(place) : position_path(place->position);
	const char *why = NULL;

	if (!*place->rest && position_on_host(place->position) == HOST_OTHER)
		why = "it is not a directory";
	else if (!rules_keep_native(checker->rules, path))
		why = "another rule, which may be a profile's, lies at it or inside it";
	else if (text_equal(key, "read") && rules_could_swap(checker->rules, path))
		why = "it lies in a write grant";
	if (why)
		check_warn(checker->warnings, "NATIVE_NOT_MOUNTED", "\"%s: %s\" stays in the view, because %s", key,
			   pattern, why);
}

/* Extra text for a missing path that the host has under another Unicode normalization. */
static const char *normalization_hint(const char *path)
{
	_cleanup_strings_ struct strings others = {0};

	accents_other_spellings(path, &others);
	for (size_t i = 0; i < others.count; i++)
		if (access(others.items[i], F_OK) == 0)
			return "; the host encodes its accents differently (NFC or NFD), so copy the name from there";
	return "";
}

static void check_exists(struct checker *checker, const char *key, const char *pattern)
{
	/* With a placeholder id, check only as far as the directory that holds the per-session paths. */
	const char *id = checker->real_session ? checker->rules->spec.session : "*";
	_cleanup_free_ char *own = pattern_substitute(pattern, id, id);
	_cleanup_(resolution_clear) struct resolution place;
	_cleanup_free_ char *path = NULL;

	resolve_pattern(checker->rules, own, FOLLOW_TRUSTED, &place);
	path = position_path(place.position);
	if (place.blocked)
		check_warn(checker->warnings, "GRANT_THROUGH_LINK",
			   "\"%s: %s\" goes through a loop or a link that a session could have written, and is not "
			   "followed",
			   key, pattern);
	else if (position_on_host(place.position) == HOST_MISSING)
		check_warn(checker->warnings, "GRANT_MISSING", "\"%s: %s\": %s is missing on this host%s", key, pattern,
			   path, normalization_hint(path));
}

static void check_list(struct checker *checker, const char *key, bool grants)
{
	const char *id = checker->rules->spec.session;
	json_t *entry;
	size_t i;

	json_array_foreach (json_object_get(checker->rules->spec.policy, key), i, entry) {
		const char *pattern = policy_entry_path(entry);
		_cleanup_free_ char *own = pattern_substitute(pattern, id, id);
		_cleanup_(resolution_clear) struct resolution place;

		resolve_pattern(checker->rules, own, grants ? FOLLOW_TRUSTED : FOLLOW_ALL, &place);
		/* A profile names tools that are not installed, and a policy may well overrule it. */
		if (layers_profile_gives(&checker->rules->spec, key, pattern))
			continue;
		check_wins(checker, key, pattern, &place);
		if (json_get_bool(entry, "native"))
			check_native(checker, key, pattern, &place);
		/* A session makes its own directory to write in. */
		if (grants && !(text_equal(key, "write") && pattern_has_session(pattern)))
			check_exists(checker, key,
				     json_object_get(entry, "from") ? json_get_string(entry, "from") : pattern);
	}
}

/* A rule that names one of the base profile's files in /etc is meant to remove it. */
static void check_base_remains(struct checker *checker)
{
	const struct tree *tree = checker->rules->tree;
	_cleanup_strings_ struct strings warned = {0};
	struct decision decision;

	for (const struct rule *base = tree_first_rule(tree); base; base = rule_next(base)) {
		if (!rule_is_from_base_profile(base) || !rule_is(base, RULE_READ))
			continue;
		_cleanup_free_ char *path = realpath(rule_pattern(base), NULL);

		if (!path)
			continue;
		decide_path(tree, path, &decision);
		if (!text_equal(rule_key(decision.rule), "absent") ||
		    (decision.exact && strchr(rule_pattern(base) + 1, '/')) ||
		    strings_contain(&warned, rule_pattern(decision.rule)))
			continue;
		strings_add(&warned, rule_pattern(decision.rule));
		check_warn(
			checker->warnings, "BASE_REMOVED",
			"\"absent: %s\" removes %s from the base profile, so programs may not start; narrow the rule, "
			"or set \"existence\": \"shown\" to have ENOENT only for what the host lacks",
			rule_pattern(decision.rule), rule_pattern(base));
	}
}

/* The value may be a secret, so it is not shown. */
static void check_env(struct checker *checker)
{
	const char *name;
	json_t *value;

	json_object_foreach (json_object_get(json_object_get(checker->rules->spec.policy, "env"), "set"), name, value)
		if (strchr(json_string_value(value), '~') || strstr(json_string_value(value), "${"))
			check_warn(checker->warnings, "ENV_NOT_EXPANDED",
				   "\"env.set\" gives %s a value with ~ or ${, which stays as it is; for a path, use "
				   "\"env.paths\"",
				   name);
}

static void check_manifest_content(struct checker *checker, const json_t *skills)
{
	const struct rules *rules = checker->rules;

	if (rules->manifest.state != LIVE_FILE_OK)
		check_warn(checker->warnings, "MANIFEST_NOT_OK", "the manifest is %s: %s",
			   live_file_state_name(rules->manifest.state), rules->manifest.cause);
	else if (skills && !rules->skill_count)
		check_warn(
			checker->warnings, "MANIFEST_WITHOUT_SKILLS",
			"the manifest names no skills at %s; compare \"skills.from\" with it, and if its keys name the "
			"skills, set \"skills.take\" to \"key\"",
			json_get_string(skills, "from"));
	audit_skills(checker->rules);
	for (size_t i = 0; i < rules->skill_count; i++)
		if (rules->skills[i].state == SKILL_UNVERIFIED)
			check_warn(checker->warnings, "SKILL_NOT_OK", "the skill %s is unverified: %s%s%s",
				   rules->skills[i].root, rules->skills[i].cause, rules->skills[i].file ? ": " : "",
				   rules->skills[i].file ? rules->skills[i].file : "");
		else if (rules->skills[i].state != SKILL_OK)
			check_warn(checker->warnings, "SKILL_NOT_OK", "the skill %s will not open: %s%s",
				   rules->skills[i].root,
				   rules->skills[i].cause ? rules->skills[i].cause : "its directory is missing",
				   rules->skills[i].cause ? "" : normalization_hint(rules->skills[i].root));
}

static void check_digests(struct checker *checker, const char *pattern)
{
	const struct rules *rules = checker->rules;
	_cleanup_free_ char *path = pattern_path(pattern, rules->spec.session);
	_cleanup_strings_ struct strings roots = {0};

	if (!checker->real_session && pattern_has_session(pattern))
		check_exists(checker, "skills.digests", pattern);
	else if (rules->digests.state != LIVE_FILE_OK)
		check_warn(checker->warnings, "DIGESTS_NOT_OK",
			   "the list of digests %s is %s, so no skill's file opens: %s", path,
			   live_file_state_name(rules->digests.state), rules->digests.cause);
	roots_within(&rules->spec, &roots);
	for (size_t i = 0; i < roots.count; i++) {
		_cleanup_free_ char *grant = NULL;
		struct decision decision;

		decide_path(rules->tree, roots.items[i], &decision);
		grant = decision_may_read(&decision) && !decision_is_private(&decision) ? rule_describe(decision.rule)
											: NULL;
		if (grant)
			check_warn(checker->warnings, "WITHIN_UNVERIFIED",
				   "\"%s\" also grants the skills in %s that the manifest does not name, and those are "
				   "not verified",
				   grant, roots.items[i]);
	}
}

static void check_manifest(struct checker *checker)
{
	const char *manifest = json_get_string(checker->rules->spec.policy, "manifest");
	const json_t *skills = json_object_get(checker->rules->spec.policy, "skills");
	json_t *root;
	size_t i;

	if (!manifest)
		return;
	if (!skills)
		check_warn(checker->warnings, "MANIFEST_WITHOUT_SKILLS",
			   "there is a \"manifest\" but no \"skills\", so the skills that it names stay refused");
	json_array_foreach (json_object_get(skills, "within"), i, root)
		check_exists(checker, "skills.within", json_string_value(root));
	if (json_get_string(skills, "digests"))
		check_digests(checker, json_get_string(skills, "digests"));
	if (checker->real_session || !pattern_has_session(manifest))
		check_manifest_content(checker, skills);
	else
		check_exists(checker, "manifest", manifest);
}

static void check_repository(struct checker *checker)
{
	const struct spec *spec = &checker->rules->spec;
	const char *pattern = json_get_string(spec->policy, "repository");
	const char *top = json_get_string(json_object_get(spec->json, "repository"), "not_followed");

	if (pattern && !pattern_has_session(pattern))
		check_exists(checker, "repository", pattern);
	if (top)
		check_warn(checker->warnings, "GIT_FILE_NOT_FOLLOWED",
			   "%s/.git leads to a directory that does not point back, so that is not granted; "
			   "run git worktree repair there, or set core.worktree in a separate git directory",
			   top);
}

json_t *check_policy(struct rules *rules, bool real_session)
{
	struct checker checker = {rules, real_session, json_array()};

	check_exposure(rules, checker.warnings);
	check_list(&checker, "read", true);
	check_list(&checker, "write", true);
	check_list(&checker, "bind", true);
	check_list(&checker, "scratch", false);
	check_list(&checker, "absent", false);
	check_list(&checker, "private", false);
	check_base_remains(&checker);
	check_env(&checker);
	check_repository(&checker);
	check_manifest(&checker);
	check_store(rules, checker.warnings);
	check_git(rules, checker.warnings);
	return checker.warnings;
}
