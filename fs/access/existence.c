#include "access/existence.h"

#include "access/tree.h"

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

bool existence_decides(const struct tree *tree, const struct decision *decision)
{
	if (!tree->shows_existence || decision->concealed || decision->policy_rule)
		return false;
	/* What the base profile calls absent is ENOENT either way, but is a refusal only if the host has it. */
	if (decision->rule)
		return decision->access == ACCESS_ABSENT;
	return decision->access != ACCESS_ANCESTOR || is_needless_ancestor(decision);
}

static bool leads_to_absent(const struct decision *decision)
{
	return decision->position && decision->position->leads_to_absent;
}

static enum access access_when_uncovered(struct decision *decision, enum host_kind found)
{
	if (found == HOST_MISSING && decision->only_new_rule) {
		decision->rule = decision->policy_rule = decision->only_new_rule;
		decision->policy_rule_depth = decision->depth;
		decision->exact = true;
		return ACCESS_WRITE;
	}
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
