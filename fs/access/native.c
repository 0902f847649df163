#include "access/native.h"

#include "access/tree.h"
#include "base/cleanup.h"

const struct rule *decision_find_native(const struct decision *decision)
{
	for (unsigned i = 0; i < decision->active_count; i++)
		for (size_t k = 0; k < decision->active[i]->rule_count; k++)
			if (decision->active[i]->rules[k]->prefers_native)
				return decision->active[i]->rules[k];
	return NULL;
}

static bool is_lost_in(const struct rule *rule, const struct rule *wish)
{
	/* These three cover nothing where a grant does. */
	if (rule->kind == RULE_EXCEPTION || rule->only_new || rule->for_temporaries)
		return false;
	if (rule->from_base_profile)
		return rule->kind != RULE_READ && wish->from_base_profile;
	return !rule->prefers_native || rule->kind != wish->kind;
}

static bool loses_rule(const struct position *position, const struct rule *wish)
{
	const struct position *lists[] = {position->names, position->patterns, position->any_depth};

	for (size_t i = 0; i < position->rule_count; i++)
		if (is_lost_in(position->rules[i], wish))
			return true;
	/* A carve-out that reaches this place through a link. */
	if (position->alias_count || position->leads_to_within)
		return true;
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		for (const struct position *child = lists[i]; child; child = child->sibling)
			if (loses_rule(child, wish))
				return true;
	return false;
}

bool decision_allows_native(const struct tree *tree, const struct decision *decision, const struct rule *wish)
{
	/* A verified skill can be named there at any time. */
	if (decision->in_within_root)
		return false;
	/* The wish must be what wins here; but of the base profile's rules for one place, any may. */
	if (!decision->exact || !rule_is(decision->rule, wish->kind) ||
	    decision->rule->from_base_profile != wish->from_base_profile)
		return false;
	for (unsigned i = 0; i < decision->active_count; i++) {
		const struct position *position = decision->active[i];
		bool anywhere = position == tree->root.any_depth || position_is_beneath(position, tree->root.any_depth);

		if (!anywhere && loses_rule(position, wish))
			return false;
	}
	return true;
}

/* Stands for the skills that can appear beneath a `within` root at any time. */
static const struct rule any_skill = {RULE_READ, "skills", (char[]){"within"}};
/* Stands for their verification, which a read-only bind loses too. */
static const struct rule verification = {RULE_READ, "skills", (char[]){"digests"}};

static bool is_lost_in_bound(const struct rule *rule, struct bound_path bound)
{
	if (rule_is_final(rule) || rule->kind == RULE_EXCEPTION || rule->only_new || rule->for_temporaries)
		return false;
	if (bound.only_carve_outs)
		return rule_is_carve_out(rule) || rule->kind == RULE_PROJECTION;
	return rule->kind != (bound.writable ? RULE_WRITE : RULE_READ);
}

static const struct rule *find_lost(const struct position *position, struct bound_path bound, bool follows_aliases)
{
	const struct position *lists[] = {position->names, position->patterns, position->any_depth};
	const struct rule *found = NULL;

	for (size_t i = 0; i < position->rule_count; i++)
		if (is_lost_in_bound(position->rules[i], bound))
			return position->rules[i];
	if (bound.is_file)
		return NULL;
	if (position->is_within_root)
		return &verification;
	for (size_t i = 0; follows_aliases && !found && i < position->alias_count; i++)
		found = find_lost(position->aliases[i], bound, false);
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		for (const struct position *child = lists[i]; child && !found; child = child->sibling)
			found = find_lost(child, bound, follows_aliases);
	return !found && bound.writable && position->leads_to_within ? &any_skill : found;
}

const struct rule *decision_find_lost(const struct tree *tree, const struct decision *decision, struct bound_path bound)
{
	const struct rule *found = decision->in_within_root ? &verification : NULL;

	for (unsigned i = 0; !found && i < decision->active_count; i++) {
		const struct position *position = decision->active[i];

		if (!bound.skips_anywhere ||
		    (position != tree->root.any_depth && !position_is_beneath(position, tree->root.any_depth)))
			found = find_lost(position, bound, true);
	}
	return found;
}
