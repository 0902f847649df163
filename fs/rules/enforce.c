#include "rules/enforce.h"

#include "base/text.h"

/* Other sessions' manifests and stores, and isoview's own files: no flag makes a bind of these acceptable. */
static bool is_never_exposed(const struct rule *rule)
{
	if (rule->kind <= RULE_RESERVED || rule->kind == RULE_PROJECTION)
		return true;
	return rule->implied && (text_equal(rule->key, "manifest") || text_equal(rule->key, "session_db"));
}

static bool is_defeated(const struct rule *rule, const struct native *bind)
{
	if (rule->base || rule->kind == RULE_SCRATCH || rule->kind == RULE_BIND)
		return false;
	if (is_never_exposed(rule) || (bind->writable && text_equal(rule->key, "manifest")))
		return true;
	if (bind->unfiltered || rule->skill)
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

/* Naming another session's manifest or store is enough for a grant, but never for a bind. */
static const struct rule *find_outnamed(const struct rules *rules, const struct decision *decision)
{
	/* With no suffix after ${session}, the session's own file matches too, as a shorter id with a suffix. */
	if (decision->literal == rules->manifest_position || decision->literal == rules->db_position)
		return NULL;
	for (unsigned i = 0; i < decision->count; i++)
		for (size_t k = 0; k < decision->active[i]->rule_count; k++)
			if (is_never_exposed(decision->active[i]->rules[k]))
				return decision->active[i]->rules[k];
	return NULL;
}

static int check_bind(const struct rules *rules, const struct native *bind, struct error *err)
{
	_cleanup_free_ char *description = NULL;
	const struct rule *found = NULL;
	struct decision decision;

	policy_decide_position(&rules->tree, bind->position, &decision);
	if (decision.rule && decision.rule != bind->rule && decision.rule->kind != RULE_BIND)
		found = decision.rule;
	for (size_t i = 0; i < bind->position->rule_count; i++)
		if (!rule_is_carve_out(bind->position->rules[i]) && is_defeated(bind->position->rules[i], bind))
			found = bind->position->rules[i];
	if (find_outnamed(rules, &decision))
		found = find_outnamed(rules, &decision);
	/* Nothing can match inside a socket or a file. */
	for (unsigned i = 0; bind->position->host != HOST_OTHER && i < decision.count; i++)
		find_defeated(decision.active[i], bind, false, &found);
	if (!found)
		return 0;
	description = rule_describe(found);
	error_set(err, ERR_POLICY_UNENFORCEABLE,
		  "the bind %s is mounted outside the view, where \"%s\"%s cannot be enforced", bind->rule->pattern,
		  description, found->implied ? " (which hides other sessions' files)" : "");
	if (is_never_exposed(found) || found == decision.rule)
		return -1;
	return error_hint(err,
			  "grant it with \"read\" or \"write\" instead, or accept the gap with \"unfiltered\": true");
}

int rules_check_enforceable(const struct rules *rules, struct error *err)
{
	for (size_t i = 0; i < rules->native_count; i++) {
		const struct native *native = &rules->natives[i];

		if (native->blocked) {
			error_set(err, ERR_POLICY_UNENFORCEABLE,
				  "%s %s goes through a link that a session could have written", native->rule->key,
				  native->rule->pattern);
			return error_hint(err, "remove the link, or name its target in the policy");
		}
		if (!native->position->parent)
			return error_set(err, ERR_POLICY_UNENFORCEABLE, "%s of / would hide the whole view",
					 native->rule->key);
		if (native->rule->kind == RULE_BIND && check_bind(rules, native, err) < 0)
			return -1;
	}
	return 0;
}
