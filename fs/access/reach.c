#include "access/reach.h"

#include "access/tree.h"
#include "base/cleanup.h"
#include "base/text.h"

bool link_is_trusted(const struct tree *writable, const struct position *link)
{
	struct decision parent;

	/* By its parent: decide_symlink() keeps a session from putting a link in the place of a write grant's root. */
	decide_position(writable, link->parent, &parent);
	/* The only carve-out in that tree is the one for too many patterns, which fails closed. */
	return parent.access != ACCESS_WRITE && !rule_is_carve_out(parent.rule);
}

bool rule_can_win(const struct tree *tree, const struct rule *rule, const struct position *start)
{
	struct decision decision;

	decide_position(tree, start, &decision);
	if (rule->kind == RULE_ABSENT)
		return decision.access == ACCESS_ABSENT || (rule->has_wildcard && !rule_is_final(decision.rule));
	if (rule->has_wildcard)
		return !rule_is_carve_out(decision.policy_rule);
	if (rule_is_native(rule))
		return decision.rule == rule;
	return decision_may_read(&decision);
}

/* The deepest, because by naming a `within` root the operator says which carve-outs a skill may override. */
const struct position *skill_find_within(struct position *const *roots, size_t count, const struct position *skill)
{
	const struct position *deepest = NULL;

	for (size_t i = 0; i < count; i++)
		if (position_is_beneath(skill, roots[i]) && (!deepest || roots[i]->depth > deepest->depth))
			deepest = roots[i];
	return deepest;
}

static const struct rule *write_rule_beneath(const struct position *position, bool carved_out)
{
	const struct position *lists[] = {position->names, position->patterns};
	const struct rule *found = NULL;

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		for (const struct position *child = lists[i]; child && !found; child = child->sibling) {
			for (size_t k = 0; k < child->rule_count; k++)
				if (child->rules[k]->kind == RULE_WRITE &&
				    !(carved_out && child->rules[k]->has_wildcard))
					return child->rules[k];
			found = write_rule_beneath(child, carved_out);
		}
	}
	return found;
}

const struct rule *decision_find_writer(const struct decision *decision)
{
	const struct rule *found = decision->access == ACCESS_WRITE ? decision->rule : NULL;

	for (unsigned i = 0; i < decision->active_count && !found; i++)
		found = write_rule_beneath(decision->active[i], rule_is_carve_out(decision->policy_rule));
	return found;
}

/* Other sessions' manifests and stores, and isoview's own files: no flag makes a bind of these acceptable. */
static bool is_never_exposed(const struct rule *rule)
{
	if (rule_is_final(rule) || rule->kind == RULE_PROJECTION)
		return true;
	return rule->hides_other_sessions && (text_equal(rule->key, "manifest") || text_equal(rule->key, "session_db"));
}

static bool is_defeated(const struct rule *rule, const struct native *bind)
{
	if (rule->from_base_profile || rule_is_native(rule))
		return false;
	if (is_never_exposed(rule) || (bind->writable && text_equal(rule->key, "manifest")))
		return true;
	if (bind->unfiltered || rule->from_manifest)
		return false;
	return rule_is_carve_out(rule) || (rule->kind == RULE_WRITE) != bind->writable;
}

/* Finds a defeated rule at or beneath `position`, preferring one that "unfiltered" would not excuse. */
static void find_defeated(const struct position *position, const struct native *bind, bool here,
			  const struct rule **found)
{
	const struct position *lists[] = {position->names, position->patterns, position->any_depth};

	for (size_t i = 0; here && i < position->rule_count; i++)
		if (is_defeated(position->rules[i], bind) && !(*found && is_never_exposed(*found)))
			*found = position->rules[i];
	for (size_t i = 0; i < position->alias_count; i++)
		if (position != bind->position)
			find_defeated(position->aliases[i], bind, true, found);
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		for (const struct position *child = lists[i]; child; child = child->sibling)
			find_defeated(child, bind, true, found);
}

/* Naming another session's manifest or store literally is enough for a grant, but never for a bind. */
static const struct rule *find_never_exposed(const struct decision *decision)
{
	for (unsigned i = 0; i < decision->active_count; i++)
		for (size_t k = 0; k < decision->active[i]->rule_count; k++)
			if (is_never_exposed(decision->active[i]->rules[k]))
				return decision->active[i]->rules[k];
	return NULL;
}

const struct rule *bind_find_defeated(const struct tree *tree, const struct native *bind, bool is_own_file,
				      bool *ret_excusable)
{
	const struct rule *found = NULL;
	struct decision decision;

	decide_position(tree, bind->position, &decision);
	if (decision.rule && decision.rule->kind != RULE_BIND)
		found = decision.rule;
	for (size_t i = 0; i < bind->position->rule_count; i++)
		if (!rule_is_carve_out(bind->position->rules[i]) && is_defeated(bind->position->rules[i], bind))
			found = bind->position->rules[i];
	/* With no suffix after ${session}, the session's own file matches too, as a shorter id with a suffix. */
	if (!is_own_file && find_never_exposed(&decision))
		found = find_never_exposed(&decision);
	/* Nothing can match inside a socket or a file. */
	for (unsigned i = 0; bind->position->host != HOST_OTHER && i < decision.active_count; i++)
		find_defeated(decision.active[i], bind, false, &found);
	*ret_excusable = found && !is_never_exposed(found) && found != decision.rule;
	return found;
}
