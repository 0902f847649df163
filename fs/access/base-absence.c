#include "access/base-absence.h"

#include <string.h>

#include "access/tree.h"

/*
 * Beside ~/work/${session}, "package.json" is another session's id. Calling it absent reveals no more than refusing
 * it, and Node does not survive the refusal; so the base profile's absent rules win over those that hide other
 * sessions.
 */
void apply_base_absence(const struct tree *tree, bool in_ancestor, const char *name, struct decision *decision)
{
	bool probe = in_ancestor && (!strcmp(name, ".git") || !strcmp(name, "package.json"));
	const struct rule *rule = probe ? tree->ancestor_probes : decision->base_rule;

	if (decision_is_visible(decision) || (decision->policy_rule && !decision->policy_rule->hides_other_sessions))
		return;
	if (rule_is(rule, RULE_ABSENT)) {
		decision->rule = decision->base_rule = rule;
		decision->access = ACCESS_ABSENT;
	}
}
