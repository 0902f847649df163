#include "access/base-absence.h"

#include <fnmatch.h>
#include <string.h>

#include "access/tree.h"

static bool is_named(const struct ancestor_names *names, const char *name)
{
	for (const char *const *pattern = names->patterns; pattern && *pattern; pattern++)
		if (!strncmp(*pattern, name, strcspn(*pattern, "*?[")) && fnmatch(*pattern, name, 0) == 0)
			return true;
	return false;
}

static bool is_refused_by_name(const struct decision *decision)
{
	return decision->access == ACCESS_REFUSED || decision->access == ACCESS_PASSAGE;
}

/*
 * Beside ~/work/${session}, "package.json" is another session's id. Calling it absent reveals no more than refusing
 * it, and Node does not survive the refusal; so the base profile's absent rules win over those that hide other
 * sessions.
 */
void apply_base_absence(const struct tree *tree, bool in_ancestor, const char *name, struct decision *decision)
{
	const struct rule *rule = decision->base_rule;

	if (decision_is_visible(decision) || (decision->policy_rule && !decision->policy_rule->hides_other_sessions))
		return;
	if (in_ancestor && is_named(&tree->absent_in_ancestors, name))
		rule = tree->absent_in_ancestors.rule;
	else if (in_ancestor && is_refused_by_name(decision) && is_named(&tree->absent_if_hidden, name))
		rule = tree->absent_if_hidden.rule;
	if (rule_is(rule, RULE_ABSENT)) {
		decision->rule = decision->base_rule = rule;
		decision->access = ACCESS_ABSENT;
	}
}
