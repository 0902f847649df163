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
	if (rule->only_new)
		return !decision.policy_rule || (!decision.exact && rule_is(decision.policy_rule, RULE_SCRATCH));
	if (rule->kind == RULE_ABSENT)
		return decision.access == ACCESS_ABSENT ||
		       (decision.access == ACCESS_UNKNOWN && rule_is(decision.rule, RULE_ABSENT)) ||
		       (rule->has_wildcard && !rule_is_final(decision.rule));
	if (rule->has_wildcard)
		return !rule_is_carve_out(decision.policy_rule);
	if (rule_is_native(rule))
		return decision.rule == rule;
	return decision_may_read(&decision);
}

bool position_is_cpu_topology(const struct position *position)
{
	_cleanup_free_ char *path = position_path(position);

	return text_equal(path, CPU_TOPOLOGY);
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
	const struct rule *found =
		decision->access == ACCESS_WRITE && !decision_is_private(decision) ? decision->rule : NULL;

	for (unsigned i = 0; i < decision->active_count && !found; i++)
		found = write_rule_beneath(decision->active[i], rule_is_carve_out(decision->policy_rule));
	return found;
}

/* Other sessions' manifests and stores, and isoview's own files: no flag makes a bind of these acceptable. */
static bool is_never_exposed(const struct rule *rule, const struct native *bind)
{
	if (rule_is_final(rule) || rule->kind == RULE_PROJECTION)
		return true;
	/* "from" reaches no file at all of another session. */
	if (rule->hides_other_sessions && bind->source != bind->position)
		return true;
	return rule->hides_other_sessions && (text_equal(rule->key, "manifest") || text_equal(rule->key, "session_db"));
}

static bool is_defeated(const struct rule *rule, const struct native *bind)
{
	if (rule->from_base_profile || rule_is_native(rule) || rule->kind == RULE_EXCEPTION || rule->only_new ||
	    rule->for_temporaries)
		return false;
	if (is_never_exposed(rule, bind) || (bind->writable && text_equal(rule->key, "manifest")))
		return true;
	if (bind->unfiltered || rule->from_manifest)
		return false;
	return rule_is_carve_out(rule) || rule->kind == RULE_PRIVATE || (rule->kind == RULE_WRITE) != bind->writable;
}

/* Finds a defeated rule at or beneath `position`, preferring one that "unfiltered" would not excuse. */
static void find_defeated(const struct position *position, const struct native *bind, bool here,
			  const struct rule **found)
{
	const struct position *lists[] = {position->names, position->patterns, position->any_depth};

	for (size_t i = 0; here && i < position->rule_count; i++)
		if (is_defeated(position->rules[i], bind) && !(*found && is_never_exposed(*found, bind)))
			*found = position->rules[i];
	for (size_t i = 0; i < position->alias_count; i++)
		if (position != bind->source)
			find_defeated(position->aliases[i], bind, true, found);
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		for (const struct position *child = lists[i]; child; child = child->sibling)
			find_defeated(child, bind, true, found);
}

/* Naming another session's manifest or store literally is enough for a grant, but never for a bind. */
static const struct rule *find_never_exposed(const struct decision *decision, const struct native *bind)
{
	for (unsigned i = 0; i < decision->active_count; i++)
		for (size_t k = 0; k < decision->active[i]->rule_count; k++)
			if (is_never_exposed(decision->active[i]->rules[k], bind))
				return decision->active[i]->rules[k];
	return NULL;
}

/* A rule that the bind would defeat in what it mounts. `decision` is that on its source. */
static const struct rule *find_defeated_in_source(const struct decision *decision, const struct native *bind,
						  bool is_own_file)
{
	const struct position *source = bind->source;
	const struct rule *found = NULL;

	for (size_t i = 0; i < source->rule_count; i++)
		if (!rule_is_carve_out(source->rules[i]) && is_defeated(source->rules[i], bind))
			found = source->rules[i];
	/* With no suffix after ${session}, the session's own file matches too, as a shorter id with a suffix. */
	if (!is_own_file && find_never_exposed(decision, bind))
		found = find_never_exposed(decision, bind);
	/* Nothing can match inside a socket or a file. */
	for (unsigned i = 0; source->host != HOST_OTHER && i < decision->active_count; i++)
		find_defeated(decision->active[i], bind, false, &found);
	return found;
}

/* A rule that keeps the source itself closed. As for any literal path, a carve-out above it does not. */
static const struct rule *find_closing_source(const struct decision *decision, const struct native *bind)
{
	const struct rule *rule = decision->policy_rule;

	if (bind->writable || !position_is_cpu_topology(bind->source)) {
		bool closed = rule_is_final(rule) || rule_hides_other_sessions(rule) ||
			      (rule_is_carve_out(rule) && decision->exact);

		return closed || position_is_cpu_topology(bind->source) ? rule : NULL;
	}
	/* The decision shows no carve-out beneath /sys, which is reserved. */
	for (size_t i = 0; i < bind->source->rule_count; i++)
		if (rule_is_carve_out(bind->source->rules[i]) && !bind->source->rules[i]->from_base_profile)
			return bind->source->rules[i];
	return NULL;
}

const struct rule *bind_find_defeated(const struct tree *tree, const struct native *bind, bool is_own_file,
				      bool *ret_excusable)
{
	struct decision at_path, at_source;
	const struct rule *closing, *found;

	decide_position(tree, bind->position, &at_path);
	decide_position(tree, bind->source, &at_source);
	closing = rule_is(at_path.rule, RULE_BIND) ? find_closing_source(&at_source, bind) : at_path.rule;
	found = find_defeated_in_source(&at_source, bind, is_own_file);
	*ret_excusable = !closing && found && !is_never_exposed(found, bind);
	return closing ? closing : found;
}

static const struct rule *policy_rule_beneath(const struct position *position)
{
	const struct position *lists[] = {position->names, position->patterns, position->any_depth};
	const struct rule *found = NULL;

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		for (const struct position *child = lists[i]; child && !found; child = child->sibling) {
			for (size_t k = 0; k < child->rule_count; k++)
				if (!child->rules[k]->from_base_profile && child->rules[k]->kind != RULE_RESERVED)
					return child->rules[k];
			found = policy_rule_beneath(child);
		}
	}
	return found;
}

const struct rule *bind_find_displaced(const struct native *bind)
{
	const struct position *position = bind->position;

	for (size_t i = 0; i < position->rule_count; i++)
		if (position->rules[i]->kind == RULE_BIND && position->rules[i]->source != bind->source)
			return position->rules[i];
	return bind->source == position ? NULL : policy_rule_beneath(position);
}
