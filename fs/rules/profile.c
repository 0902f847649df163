/* `"base": "system"` and `"native"`: what programs need in order to start. */
#include <glob.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/place.h"

/* Made from the lists in base-profile/. */
#include "base-profile.inc"

static void place_in(struct rules *rules, enum rule_kind kind, const char *directory, const char *name)
{
	_cleanup_free_ char *path = path_join(directory, name);
	_cleanup_(resolution_clear) struct resolution resolution;
	/* What /etc holds is granted name by name, and follows the host's renames. */
	bool is_system = kind == RULE_READ && !path_covers("/etc", path);
	const struct rule model = {kind, "base", .from_base_profile = true,
				   .prefers_native = is_system && policy_has_base(rules->spec.policy, "native")};
	struct decision decision;
	struct placed *placed;

	resolve_path(rules, path, FOLLOW_TRUSTED, &resolution);
	decide_position(rules->tree, resolution.position, &decision);
	/* A granted directory on PATH is not absent, and a directory that the policy speaks of is not scratch. */
	if (kind != RULE_READ && (resolution.blocked || decision_may_read(&decision) || !resolution.position->parent))
		return;
	if ((kind == RULE_SCRATCH && decision.policy_rule) ||
	    (kind == RULE_ABSENT && rule_is(decision.rule, RULE_BIND)))
		return;
	placed = place_resolved(rules, tree_new_rule(rules->tree, &model, path), &resolution);
	if (kind == RULE_SCRATCH)
		place_native(rules, placed, true, false);
}

static void place_all(struct rules *rules, enum rule_kind kind, const char *const *paths)
{
	const char *home = rules->spec.home;

	for (; *paths; paths++) {
		const char *in_home = text_after(*paths, "~/");

		if (!in_home)
			place_in(rules, kind, "/", *paths + 1);
		else if (home && *home == '/')
			place_in(rules, kind, home, in_home);
	}
}

static void place_present(struct rules *rules, const char *const *patterns)
{
	for (; *patterns; patterns++) {
		glob_t found = {0};
		int r = glob(*patterns, 0, NULL, &found);

		if (r == GLOB_NOSPACE)
			alloc_fail();
		if (r == 0)
			place_all(rules, RULE_READ, (const char *const *)found.gl_pathv);
		globfree(&found);
	}
}

static struct ancestor_names absent_in_ancestors(struct rules *rules, const char *const *patterns, const char *what)
{
	static const struct rule model = {.kind = RULE_ABSENT, .key = "base", .from_base_profile = true};

	return (struct ancestor_names){patterns, tree_new_rule(rules->tree, &model, what)};
}

void place_base(struct rules *rules)
{
	_cleanup_free_ char *search_path = xstrdup(rules->spec.search_path ? rules->spec.search_path : "");

	place_all(rules, RULE_READ, list_read);
	place_present(rules, list_read_if_present);
	place_all(rules, RULE_SCRATCH, list_scratch);
	place_all(rules, RULE_ABSENT, list_absent);
	if (!policy_shows_existence(rules->spec.policy))
		place_all(rules, RULE_ABSENT, list_absent_if_hidden);
	/* Refused, a directory on PATH turns "command not found" into "permission denied". */
	for (char *rest = search_path, *directory; (directory = strsep(&rest, ":"));)
		if (*directory == '/')
			place_in(rules, RULE_ABSENT, directory, "");
	rules->tree->absent_in_ancestors =
		absent_in_ancestors(rules, list_ancestors, ".git and package.json in ancestors");
	rules->tree->absent_if_hidden =
		absent_in_ancestors(rules, list_ancestors_if_hidden, "tools' settings in ancestors");
}
