#include "access/spelling.h"

#include "access/tree.h"
#include "base/case.h"
#include "base/cleanup.h"
#include "policy/pattern.h"

static const struct rule other_spelling = {
	.kind = RULE_RESERVED,
	.key = "isoview",
	.pattern = (char[]){"another spelling of a restricted name, where the host ignores case"}};

bool position_restricts(const struct position *position)
{
	for (size_t i = 0; i < position->rule_count; i++)
		if (rule_restricts(position->rules[i]))
			return true;
	return position->leads_to_restriction || position->conceals;
}

static bool is_missed(const struct position *position, const struct decision *child)
{
	return position && position_restricts(position) &&
	       (position->shares_folded_name || !decision_has_active(child, position));
}

static bool misses_child_of(const struct tree *tree, const struct position *from, const char *folded,
			    bool name_is_folded, const struct decision *child)
{
	if ((!name_is_folded && is_missed(position_find(from, folded), child)) ||
	    is_missed(position_find_folded(from, folded), child))
		return true;
	for (const struct position *pattern = from->patterns; pattern; pattern = pattern->sibling) {
		const char *key = pattern->folded_name ? pattern->folded_name : pattern->name;

		if ((!name_is_folded || pattern->folded_name) && is_missed(pattern, child) &&
		    pattern_match(key + PATTERN_KEY_PREFIX, folded,
				  tree->folded_session ? tree->folded_session : tree->session))
			return true;
	}
	return false;
}

bool spelling_is_doubtful(const struct tree *tree, const struct decision *parent, const char *name,
			  const struct decision *child)
{
	_cleanup_free_ char *folded = case_fold_name(name);
	bool is_short_alias = case_is_short_alias(name);

	for (unsigned i = 0; i < parent->active_count; i++) {
		const struct position *from = parent->active[i];

		if (from->leads_to_restriction && is_short_alias)
			return true;
		if ((folded || from->has_folded_child) &&
		    misses_child_of(tree, from, folded ? folded : name, !folded, child))
			return true;
	}
	return false;
}

void spelling_refuse(struct decision *decision)
{
	decision->rule = decision->policy_rule = &other_spelling;
	decision->access = ACCESS_REFUSED;
	decision->exact = true;
	/* Nothing beneath it is a way to a grant. */
	decision->position = NULL;
	decision->active_count = decision->match_count = 0;
}

bool decision_is_other_spelling(const struct decision *decision)
{
	return decision->rule == &other_spelling;
}
