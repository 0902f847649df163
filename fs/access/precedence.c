#include "access/precedence.h"

#include "access/exceptions.h"
#include "access/tree.h"

const struct rule rule_too_wide = {
	.kind = RULE_RESERVED, .key = "isoview", .pattern = (char[]){"too many patterns match at once"}};

/* Whether a rule that matches here may take over from the one that covers the parent. */
static bool may_override(const struct rule *rule, const struct decision *decision)
{
	/* Reserved places stay closed "whatever the rules say", and /.isoview holds only isoview's own entries. */
	if (rule_is_final(decision->policy_rule))
		return rule->kind == RULE_INFO || rule->binds_cpu_topology || rule->from_command_line;
	/* Precedence 1: the deepest match wins. */
	if (!rule_is_carve_out(decision->policy_rule) || rule_is_carve_out(rule))
		return true;
	/* Precedence 3: a grant that has a wildcard never reopens a carve-out. */
	if (rule->has_wildcard)
		return false;
	/* Precedence 4: a skill never reopens a carve-out at or below the depth of its `within` directory. */
	return !rule->from_manifest || decision->policy_rule_depth < rule->within_depth;
}

/* Of two rules that match at one depth. Either may be NULL. */
static const struct rule *stricter(const struct rule *held, const struct rule *other)
{
	if (!held || !other)
		return held ? held : other;
	/* The manifest stays uncached when a read grant names it too. */
	if (held->kind == other->kind)
		return other->uncached && !held->uncached ? other : held;
	return rule_outranks(other, held) ? other : held;
}

/* The strongest rules that match at one depth. */
struct candidates {
	const struct rule *best, *other_session, *base;
	bool named_literally;
};

/* The numbers, here and below, are those of "Precedence" in docs/policy.md. */
static void consider(struct decision *decision, const struct rule *rule, struct candidates *candidates)
{
	/* Precedence 6: what "except" matches is not covered by that one rule. */
	if (rule->kind == RULE_EXCEPTION || exceptions_cancel(decision, rule))
		return;
	if (rule->only_new) {
		/* Precedence 7: it waits until nothing else covers the path. */
		decision->only_new_rule = rule;
	} else if (rule->from_base_profile || rule->for_temporaries) {
		/* Precedence 5: the base profile's rules compete only with each other. */
		candidates->base = stricter(candidates->base, rule);
	} else if (!may_override(rule, decision)) {
		/* Precedence 3 and 4: the rule from above stays. */
		return;
	} else if (rule->hides_other_sessions) {
		candidates->other_session = rule;
	} else {
		/* Precedence 2: at equal depth, the strictest. */
		candidates->best = stricter(candidates->best, rule);
		candidates->named_literally =
			candidates->named_literally || (!rule->has_wildcard && !rule->from_manifest);
	}
}

static void take_winner(struct decision *decision, const struct candidates *candidates, unsigned depth)
{
	/* The refusals that need no rule: another session's path, "unless a rule names it literally". */
	const struct rule *best =
		stricter(candidates->best, candidates->named_literally ? NULL : candidates->other_session);

	/* Precedence 1: a match at this depth replaces the one from above. */
	if (best) {
		decision->policy_rule_is_first = !decision->policy_rule;
		decision->policy_rule = best;
		decision->policy_rule_depth = depth;
	}
	if (candidates->base)
		decision->base_rule = candidates->base;
	/* Precedence 5: any rule of the policy, at whatever depth, beats the base profile. */
	decision->rule = decision->policy_rule ? decision->policy_rule : decision->base_rule;
	decision->exact = depth == decision->depth && decision->rule &&
			  decision->rule == (decision->policy_rule ? best : candidates->base);
}

/* Precedence 6: an exception can cancel a rule from above, so the choice is made again from the root. */
static void choose_again(struct decision *decision)
{
	decision->policy_rule = decision->base_rule = NULL;
	for (unsigned i = 0; i < decision->match_count;) {
		struct candidates candidates = {0};
		unsigned depth = decision->matches[i].depth;

		for (; i < decision->match_count && decision->matches[i].depth == depth; i++)
			consider(decision, decision->matches[i].rule, &candidates);
		take_winner(decision, &candidates, depth);
	}
}

void choose_rule(const struct tree *tree, struct decision *decision)
{
	struct candidates candidates = {0};
	int exceptions = tree->except_groups ? exceptions_record_matches(decision) : 0;

	if (exceptions < 0)
		decision->policy_rule = &rule_too_wide;
	if (exceptions > 0 && decision->policy_rule != &rule_too_wide) {
		choose_again(decision);
		return;
	}
	for (unsigned i = 0; i < decision->active_count; i++)
		for (size_t k = 0; k < decision->active[i]->rule_count; k++)
			consider(decision, decision->active[i]->rules[k], &candidates);
	take_winner(decision, &candidates, decision->depth);
}

bool leads_to_excepted_grant(const struct tree *tree, const struct decision *decision)
{
	const struct rule *exception = exceptions_find_beneath(tree, decision);
	struct decision without;

	if (!exception || decision->match_count == DECISION_MATCH_LIMIT)
		return false;
	without = *decision;
	without.matches[without.match_count++] = (struct match){exception, decision->depth};
	choose_again(&without);
	return rule_grants_read(without.rule);
}
