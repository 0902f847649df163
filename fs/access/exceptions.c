#include "access/exceptions.h"

#include "access/tree.h"

int exceptions_record_matches(struct decision *decision)
{
	int exceptions = 0;

	for (unsigned i = 0; i < decision->active_count; i++) {
		for (size_t k = 0; k < decision->active[i]->rule_count; k++) {
			const struct rule *rule = decision->active[i]->rules[k];

			if (decision->match_count == DECISION_MATCH_LIMIT)
				return -1;
			decision->matches[decision->match_count++] = (struct match){rule, decision->depth};
			exceptions += rule->kind == RULE_EXCEPTION;
		}
	}
	return exceptions;
}

bool exceptions_cancel(const struct decision *decision, const struct rule *rule)
{
	for (unsigned i = 0; rule->except_group && i < decision->match_count; i++) {
		const struct rule *match = decision->matches[i].rule;

		if (match->kind == RULE_EXCEPTION && match->except_group == rule->except_group)
			return true;
	}
	return false;
}

const struct rule *exceptions_find_beneath(const struct tree *tree, const struct decision *decision)
{
	unsigned group = decision->rule ? decision->rule->except_group : 0;

	for (const struct rule *rule = group ? tree->rules : NULL; rule; rule = rule->next) {
		if (rule->kind != RULE_EXCEPTION || rule->except_group != group)
			continue;
		for (unsigned i = 0; i < decision->active_count; i++)
			if (position_is_beneath(rule->end, decision->active[i]))
				return rule;
	}
	return NULL;
}

bool exceptions_reach_further(const struct decision *one, const struct decision *other)
{
	for (unsigned i = 0; i < one->match_count; i++)
		if (one->matches[i].rule->kind == RULE_EXCEPTION && !exceptions_cancel(other, one->matches[i].rule))
			return true;
	for (unsigned i = 0; i < one->active_count; i++)
		if (one->active[i]->leads_to_exception && !decision_has_active(other, one->active[i]))
			return true;
	return false;
}
