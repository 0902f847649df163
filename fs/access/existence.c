#include "access/existence.h"

#include "access/tree.h"
#include "base/cleanup.h"
#include "base/text.h"

bool existence_is_concealed(const struct decision *decision)
{
	for (unsigned i = 0; i < decision->active_count; i++)
		if (decision->active[i]->conceals)
			return true;
	return false;
}

/* An ancestor that the host lacks is needed only where the session or the sandbox can make something beneath it. */
static bool is_needless_ancestor(const struct decision *decision)
{
	const struct position *position = decision->position;

	return position_leads_to_grant(position) && position_on_host(position) == HOST_MISSING &&
	       !position->leads_to_write && !position->leads_to_private && !position->leads_to_mount;
}

/* The sandbox mounts such a name again, and chooses it by the rules alone. */
static bool is_directly_in_tmp(const struct decision *decision)
{
	for (unsigned i = 0; decision->depth == 2 && i < decision->active_count; i++)
		if (decision->active[i]->depth == 2 && text_equal(decision->active[i]->parent->name, "tmp"))
			return true;
	return false;
}

void existence_leave_scratch(const struct tree *tree, struct decision *decision)
{
	const struct rule *scratch = decision->policy_rule;

	if (!tree->shows_existence || !rule_is(scratch, RULE_SCRATCH) || decision->exact || decision->base_rule ||
	    !(decision->policy_rule_is_first || scratch->from_command_line) ||
	    !position_leads_to_grant(decision->position))
		return;
	if (scratch->takes_no_new_names)
		decision->only_new_rule = NULL;
	decision->rule = decision->policy_rule = NULL;
}

bool existence_decides(const struct tree *tree, const struct decision *decision)
{
	if (!tree->shows_existence || decision->concealed || decision->policy_rule)
		return false;
	/* What the base profile calls absent is ENOENT either way, but is a refusal only if the host has it. */
	if (decision->rule)
		return decision->access == ACCESS_ABSENT;
	return decision->access != ACCESS_ANCESTOR || is_needless_ancestor(decision) ||
	       (decision_is_pattern_ancestor(decision) && !is_directly_in_tmp(decision));
}

static bool leads_to_absent(const struct decision *decision)
{
	return decision->position && decision->position->leads_to_absent;
}

static bool has_writable_beneath(const struct position *position)
{
	const struct position *lists[] = {position->names, position->patterns};

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		for (const struct position *child = lists[i]; child; child = child->sibling) {
			for (size_t k = 0; k < child->rule_count; k++)
				if (rule_grants_write(child->rules[k]) && !child->rules[k]->overruled)
					return true;
			if (has_writable_beneath(child))
				return true;
		}
	}
	return false;
}

/* Whether the way to a grant that has a wildcard goes through what the host has. */
static bool is_way_to_pattern_grant(const struct decision *decision, enum host_kind found)
{
	if (position_leads_to_grant(decision->position) || !decision_leads_to_pattern_grant(decision))
		return false;
	for (unsigned i = 0; found == HOST_MISSING && i < decision->active_count; i++)
		if (has_writable_beneath(decision->active[i]))
			return true;
	return found != HOST_MISSING && found != HOST_OTHER;
}

static enum access access_when_uncovered(struct decision *decision, enum host_kind found)
{
	if (found == HOST_MISSING && decision->only_new_rule) {
		decision->rule = decision->policy_rule = decision->only_new_rule;
		decision->policy_rule_depth = decision->depth;
		decision->exact = true;
		return ACCESS_WRITE;
	}
	if (is_way_to_pattern_grant(decision, found))
		return ACCESS_ANCESTOR;
	if (found == HOST_MISSING)
		return ACCESS_ABSENT;
	if (position_leads_to_grant(decision->position))
		return ACCESS_ANCESTOR;
	/* EACCES above an absent rule would keep a program from its ENOENT, also where the host has a link. */
	return found == HOST_DIRECTORY || (found != HOST_OTHER && leads_to_absent(decision)) ? ACCESS_PASSAGE
											     : ACCESS_REFUSED;
}

void decide_with_host(struct decision *decision, enum host_kind found)
{
	const struct rule *rule = decision->rule;

	decision->depends_on_host = true;
	if (!rule) {
		decision->access = access_when_uncovered(decision, found);
	} else if (rule->from_base_profile) {
		decision->access = ACCESS_ABSENT;
		decision->rule = found == HOST_MISSING ? NULL : rule;
	} else if (found == HOST_DIRECTORY) {
		/* The way to an exception. Whether anything else exists in a carve-out stays hidden. */
		decision->access = ACCESS_PASSAGE;
	} else {
		decision->access = rule->kind == RULE_ABSENT ? ACCESS_ABSENT : ACCESS_REFUSED;
	}
	decision->exact = decision->exact && decision->rule;
}

bool decision_is_missing_on_host(const struct decision *decision)
{
	return decision->access == ACCESS_ABSENT && !decision->rule;
}
