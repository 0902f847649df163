#include "access/decide.h"

#include "access/base-absence.h"
#include "access/tree.h"
#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/pattern.h"

/* The number of components in /.isoview/skills. */
#define INFO_SKILLS_DEPTH 2

static const struct rule too_wide = {
	.kind = RULE_RESERVED, .key = "isoview", .pattern = (char[]){"too many patterns match at once"}};

bool decision_has_active(const struct decision *decision, const struct position *position)
{
	for (unsigned i = 0; i < decision->active_count; i++)
		if (decision->active[i] == position)
			return true;
	return false;
}

static void activate(struct decision *decision, const struct position *position)
{
	/* `**` also matches no component at all, so it is active along with its parent. */
	for (; position && !decision_has_active(decision, position); position = position->any_depth) {
		/* Dropping a position could drop a carve-out. */
		if (decision->active_count == DECISION_WIDTH) {
			decision->policy_rule = &too_wide;
			return;
		}
		decision->active[decision->active_count++] = position;
	}
}

static bool may_match(const struct position *pattern, const char *name, size_t length)
{
	return pattern->suffix_length <= length &&
	       !memcmp(name + length - pattern->suffix_length, pattern->suffix, pattern->suffix_length);
}

static void advance(const struct tree *tree, const struct position *from, const char *name, struct decision *to)
{
	const struct position *named = position_find(from, name);
	size_t length = strlen(name);

	if (named && named->literal)
		to->position = named;
	activate(to, named);
	if (from->parent && from->parent->any_depth == from)
		activate(to, from);
	for (const struct position *pattern = from->patterns; pattern; pattern = pattern->sibling)
		if (may_match(pattern, name, length) &&
		    pattern_match(pattern->name + PATTERN_KEY_PREFIX, name, tree->session))
			activate(to, pattern);
}

/* Whether a rule that matches here may take over from the one that covers the parent. */
static bool may_override(const struct rule *rule, const struct decision *decision)
{
	/* Reserved places stay closed "whatever the rules say", and /.isoview holds only isoview's own entries. */
	if (rule_is_final(decision->policy_rule))
		return rule->kind == RULE_INFO || rule->binds_cpu_topology;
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

/* Takes the rules that match at this depth into the decision. The numbers are those of "Precedence" in docs/policy.md.
 */
static void choose_rule(struct decision *decision)
{
	const struct rule *best = NULL, *other_session = NULL, *base = NULL;
	bool named_literally = false;

	for (unsigned i = 0; i < decision->active_count; i++) {
		for (size_t k = 0; k < decision->active[i]->rule_count; k++) {
			const struct rule *rule = decision->active[i]->rules[k];

			if (rule->from_base_profile) {
				/* Precedence 5: the base profile's rules compete only with each other. */
				base = stricter(base, rule);
			} else if (!may_override(rule, decision)) {
				/* Precedence 3 and 4: the rule from above stays. */
				continue;
			} else if (rule->hides_other_sessions) {
				other_session = rule;
			} else {
				/* Precedence 2: at equal depth, the strictest. */
				best = stricter(best, rule);
				named_literally = named_literally || (!rule->has_wildcard && !rule->from_manifest);
			}
		}
	}
	/* The refusals that need no rule: another session's path, "unless a rule names it literally". */
	if (!named_literally)
		best = stricter(best, other_session);
	/* Precedence 1: a match at this depth replaces the one from above. */
	if (best) {
		decision->policy_rule = best;
		decision->policy_rule_depth = decision->depth;
	}
	if (base)
		decision->base_rule = base;
	/* Precedence 5: any rule of the policy, at whatever depth, beats the base profile. */
	decision->rule = decision->policy_rule ? decision->policy_rule : decision->base_rule;
	decision->exact = decision->rule && decision->rule == (decision->policy_rule ? best : base);
}

bool decision_leads_to_pattern_grant(const struct decision *decision)
{
	for (unsigned i = 0; i < decision->active_count; i++)
		if (decision->active[i]->leads_to_pattern_grant)
			return true;
	return false;
}

static bool leads_to_absent(const struct decision *decision)
{
	for (unsigned i = 0; i < decision->active_count; i++)
		if (decision->active[i]->leads_to_absent)
			return true;
	return false;
}

/* From the winning rule to a row of "What a process gets" in docs/view.md. The first test that holds decides. */
static enum access access_of(const struct decision *decision)
{
	const struct rule *rule = decision->rule;

	/* A grant applies to what it matches and to all that lies beneath. */
	if (rule_is(rule, RULE_WRITE))
		return ACCESS_WRITE;
	if (rule_grants_read(rule) || (rule_is(rule, RULE_INFO) && decision->exact))
		return ACCESS_READ;
	/* Precedence 1: a deeper grant wins, so the way to it is open, through a carve-out too. */
	if (position_leads_to_grant(decision->position))
		return ACCESS_ANCESTOR;
	/* An unknown name in /.isoview is missing. A skill that has no link there is refused, as its root is. */
	if (rule_is(rule, RULE_INFO))
		return decision->depth > INFO_SKILLS_DEPTH ? ACCESS_REFUSED : ACCESS_READ;
	/* Reserved places stay closed "whatever the rules say". */
	if (rule_is(rule, RULE_RESERVED))
		return ACCESS_REFUSED;
	/* Precedence 3: the way to a grant that has a wildcard is open, but not through a carve-out. */
	if (decision_leads_to_pattern_grant(decision) && !rule_is_carve_out(decision->policy_rule))
		return ACCESS_ANCESTOR;
	if (rule_is(rule, RULE_ABSENT))
		return ACCESS_ABSENT;
	/* What is not granted is refused. But EACCES above an absent rule would keep a program from its ENOENT. */
	return leads_to_absent(decision) ? ACCESS_PASSAGE : ACCESS_REFUSED;
}

void decide_root(const struct tree *tree, struct decision *ret)
{
	memset(ret, 0, offsetof(struct decision, active));
	ret->position = &tree->root;
	activate(ret, &tree->root);
	choose_rule(ret);
	ret->access = access_of(ret);
}

void decide_child(const struct tree *tree, const struct decision *parent, const char *name, struct decision *ret)
{
	struct decision next;

	memcpy(&next, parent, offsetof(struct decision, active));
	next.position = NULL;
	next.active_count = 0;
	next.depth++;
	for (unsigned i = 0; i < parent->active_count; i++)
		advance(tree, parent->active[i], name, &next);
	for (size_t i = 0; next.position && i < next.position->alias_count; i++)
		activate(&next, next.position->aliases[i]);
	choose_rule(&next);
	next.access = access_of(&next);
	apply_base_absence(tree, parent->access == ACCESS_ANCESTOR, name, &next);
	memcpy(ret, &next, offsetof(struct decision, active) + next.active_count * sizeof(const struct position *));
}

void decide_path(const struct tree *tree, const char *path, struct decision *ret)
{
	_cleanup_free_ char *copy = xstrdup(path);

	decide_root(tree, ret);
	component_foreach (name, copy)
		decide_child(tree, ret, name, ret);
}

void decide_position(const struct tree *tree, const struct position *position, struct decision *ret)
{
	if (!position->parent) {
		decide_root(tree, ret);
		return;
	}
	decide_position(tree, position->parent, ret);
	decide_child(tree, ret, position->name, ret);
}

bool decision_is_pattern_ancestor(const struct decision *decision)
{
	return decision->access == ACCESS_ANCESTOR && !position_leads_to_grant(decision->position);
}

bool decision_is_uncached(const struct decision *decision)
{
	return decision->exact && decision->rule->uncached;
}

enum reason decision_reason(const struct decision *decision)
{
	const struct rule *rule = decision->rule;

	if (decision_may_read(decision))
		return decision->access == ACCESS_READ ? REASON_READ_ONLY : REASON_GRANTED;
	if (!rule_is_carve_out(rule))
		return REASON_NO_GRANT;
	if (rule->kind == RULE_DENY)
		return rule->hides_other_sessions ? REASON_OTHER_SESSION : REASON_DENY_RULE;
	return rule->kind == RULE_ABSENT ? REASON_ABSENT_RULE : REASON_RESERVED;
}

const char *reason_name(enum reason reason)
{
	static const char *const names[] = {"granted",   "missing",          "no_grant",
					    "deny_rule", "absent_rule",      "other_session",
					    "read_only", "host_permissions", "reserved"};

	return names[reason];
}
