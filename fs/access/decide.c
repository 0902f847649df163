#include "access/decide.h"

#include "access/base-absence.h"
#include "access/existence.h"
#include "access/precedence.h"
#include "access/spelling.h"
#include "access/tree.h"
#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/pattern.h"

/* The number of components in /.isoview/skills. */
#define INFO_SKILLS_DEPTH 2

static void activate(struct decision *decision, const struct position *position)
{
	/* `**` also matches no component at all, so it is active along with its parent. */
	for (; position && !decision_has_active(decision, position); position = position->any_depth) {
		/* Dropping a position could drop a carve-out. */
		if (decision->active_count == DECISION_WIDTH) {
			decision->policy_rule = &rule_too_wide;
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

bool decision_may_hold_private(const struct decision *decision)
{
	for (unsigned i = 0; i < decision->active_count; i++)
		if (decision->active[i]->has_private_child)
			return true;
	return decision_is_private(decision) || (decision->only_new_rule && !decision->rule);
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
	if (rule_is(rule, RULE_PRIVATE) && position_is_link_to_grant(decision->position))
		return ACCESS_ANCESTOR; /* Precedence 1: the host's link to a deeper grant shows through */
	/* But no grant lets a session write a verified skill: a file that is open for writing is not checked. */
	if (rule_grants_write(rule) && !decision->verified)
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

/* See verify.h. It needs the rule to be chosen. */
static void mark_verified(const struct tree *tree, struct decision *decision)
{
	const struct position *position = decision->position;

	decision->in_within_root = decision->in_within_root || (position && position->is_within_root);
	decision->in_skill_root = decision->in_skill_root || (position && position->is_skill_root);
	/* The session's own manifest and store are what the policy says, wherever they lie. */
	decision->verified = decision->in_skill_root && !decision_is_uncached(decision);
	decision->approved = decision->verified && tree->digests_apply && position ? position->digest : NULL;
}

void decide_root(const struct tree *tree, struct decision *ret)
{
	memset(ret, 0, offsetof(struct decision, active));
	ret->position = &tree->root;
	activate(ret, &tree->root);
	choose_rule(tree, ret);
	ret->concealed = existence_is_concealed(ret);
	mark_verified(tree, ret);
	ret->access = access_of(ret);
}

void decide_child(const struct tree *tree, const struct decision *parent, const char *name, struct decision *ret)
{
	struct decision next;

	memcpy(&next, parent, offsetof(struct decision, active));
	memcpy(next.matches, parent->matches, parent->match_count * sizeof(struct match));
	next.position = NULL;
	next.depends_on_host = false;
	next.active_count = 0;
	next.depth++;
	for (unsigned i = 0; i < parent->active_count; i++)
		advance(tree, parent->active[i], name, &next);
	for (size_t i = 0; next.position && i < next.position->alias_count; i++)
		activate(&next, next.position->aliases[i]);
	choose_rule(tree, &next);
	existence_leave_scratch(tree, &next);
	mark_verified(tree, &next);
	next.access = access_of(&next);
	next.concealed = next.concealed || (tree->shows_existence && existence_is_concealed(&next));
	if (existence_decides(tree, &next) || (!decision_may_traverse(&next) && leads_to_excepted_grant(tree, &next)))
		next.access = ACCESS_UNKNOWN;
	apply_base_absence(tree, parent->access == ACCESS_ANCESTOR, name, &next);
	if (next.access == ACCESS_ABSENT && existence_decides(tree, &next))
		next.access = ACCESS_UNKNOWN;
	next.doubtful_spelling = (decision_may_traverse(&next) || next.access == ACCESS_UNKNOWN) &&
				 !rule_is_final(next.rule) && spelling_is_doubtful(tree, parent, name, &next);
	if (next.position && next.position->is_other_sessions)
		spelling_refuse(&next);
	memcpy(ret, &next, offsetof(struct decision, active) + next.active_count * sizeof(const struct position *));
	memcpy(ret->matches, next.matches, next.match_count * sizeof(struct match));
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
	static const char *const names[] = {
		[REASON_GRANTED] = "granted",
		[REASON_MISSING] = "missing",
		[REASON_NO_GRANT] = "no_grant",
		[REASON_DENY_RULE] = "deny_rule",
		[REASON_ABSENT_RULE] = "absent_rule",
		[REASON_OTHER_SESSION] = "other_session",
		[REASON_READ_ONLY] = "read_only",
		[REASON_HOST_PERMISSIONS] = "host_permissions",
		[REASON_RESERVED] = "reserved",
		"hidden_from_git",
		[REASON_DIGEST_MISMATCH] = "digest_mismatch",
		[REASON_RECORD_FULL] = "record_full",
	};

	return names[reason];
}
