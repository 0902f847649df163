#include "access/decide.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/pattern.h"

static const struct rule too_wide = {
	.kind = RULE_RESERVED, .key = "isoview", .pattern = (char[]){"too many patterns match at once"}};

static bool is_active(const struct decision *decision, const struct position *position)
{
	for (unsigned i = 0; i < decision->count; i++)
		if (decision->active[i] == position)
			return true;
	return false;
}

static void activate(struct decision *decision, const struct position *position)
{
	/* `**` also matches no component at all, so it is active along with its parent. */
	for (; position && !is_active(decision, position); position = position->any_depth) {
		/* Dropping a position could drop a carve-out. */
		if (decision->count == DECISION_WIDTH) {
			decision->cover = &too_wide;
			return;
		}
		decision->active[decision->count++] = position;
	}
}

static bool may_match(const struct position *pattern, const char *name, size_t length)
{
	return pattern->end_length <= length &&
	       !memcmp(name + length - pattern->end_length, pattern->end, pattern->end_length);
}

static void advance(const struct tree *tree, const struct position *from, const char *name, struct decision *to)
{
	const struct position *named = position_find(from, name);
	size_t length = strlen(name);

	if (named && named->literal)
		to->literal = named;
	activate(to, named);
	if (from->parent && from->parent->any_depth == from)
		activate(to, from);
	for (const struct position *pattern = from->patterns; pattern; pattern = pattern->sibling)
		if (may_match(pattern, name, length) && pattern_match(pattern->name + 2, name, tree->session))
			activate(to, pattern);
}

/* Whether a rule that matches here may take over from the one that covers the parent. */
static bool may_override(const struct rule *rule, const struct decision *decision)
{
	if (decision->cover && decision->cover->kind <= RULE_RESERVED)
		return rule->kind == RULE_OWN;
	if (!rule_is_carve_out(decision->cover) || rule_is_carve_out(rule))
		return true;
	return !rule->wildcard && !(rule->skill && decision->cover_depth >= rule->within_depth);
}

static const struct rule *stricter(const struct rule *held, const struct rule *other)
{
	if (!held || !other)
		return held ? held : other;
	if (held->kind == other->kind)
		return other->uncached && !held->uncached ? other : held;
	return other->kind < held->kind ? other : held;
}

static void choose_rule(struct decision *decision)
{
	const struct rule *best = NULL, *implied = NULL, *base = NULL;
	bool named = false;

	for (unsigned i = 0; i < decision->count; i++) {
		for (size_t k = 0; k < decision->active[i]->rule_count; k++) {
			const struct rule *rule = decision->active[i]->rules[k];

			if (rule->base) {
				base = stricter(base, rule);
			} else if (!may_override(rule, decision)) {
				continue;
			} else if (rule->implied) {
				implied = rule;
			} else {
				best = stricter(best, rule);
				named = named || (!rule->wildcard && !rule->skill);
			}
		}
	}
	if (!named)
		best = stricter(best, implied);
	if (best) {
		decision->cover = best;
		decision->cover_depth = decision->depth;
	}
	if (base)
		decision->base_cover = base;
	decision->rule = decision->cover ? decision->cover : decision->base_cover;
	decision->exact = decision->rule && decision->rule == (decision->cover ? best : base);
}

static enum access access_of(const struct decision *decision)
{
	const struct rule *rule = decision->rule;
	bool may_lead = false, passage = false;

	if (rule && rule->kind == RULE_WRITE)
		return ACCESS_WRITE;
	if (rule && (rule->kind >= RULE_PROJECTION || (rule->kind == RULE_OWN && decision->exact)))
		return ACCESS_READ;
	if (decision->literal && decision->literal->leads)
		return ACCESS_ANCESTOR;
	if (rule && rule->kind == RULE_OWN)
		return decision->depth > 2 ? ACCESS_REFUSED : ACCESS_READ;
	if (rule && rule->kind == RULE_RESERVED)
		return ACCESS_REFUSED;
	for (unsigned i = 0; i < decision->count; i++) {
		may_lead = may_lead || decision->active[i]->may_lead;
		passage = passage || decision->active[i]->passage;
	}
	if (may_lead && !rule_is_carve_out(decision->cover))
		return ACCESS_ANCESTOR;
	if (rule && rule->kind == RULE_ABSENT)
		return ACCESS_ABSENT;
	return passage ? ACCESS_PASSAGE : ACCESS_REFUSED;
}

void policy_decide_root(const struct tree *tree, struct decision *ret)
{
	memset(ret, 0, offsetof(struct decision, active));
	ret->literal = &tree->root;
	activate(ret, &tree->root);
	choose_rule(ret);
	ret->access = access_of(ret);
}

/*
 * Beside ~/work/${session}, "package.json" is another session's id. Calling it absent reveals no more than refusing
 * it, and Node does not survive the refusal; so the base profile's absent rules get past implied ones.
 */
static void apply_base_absence(const struct tree *tree, bool in_ancestor, const char *name, struct decision *decision)
{
	bool probe = in_ancestor && (!strcmp(name, ".git") || !strcmp(name, "package.json"));
	const struct rule *rule = probe ? tree->ancestor_probes : decision->base_cover;

	if (decision->access > ACCESS_PASSAGE || (decision->cover && !decision->cover->implied))
		return;
	if (rule && rule->kind == RULE_ABSENT) {
		decision->rule = decision->base_cover = rule;
		decision->access = ACCESS_ABSENT;
	}
}

void policy_decide(const struct tree *tree, const struct decision *parent, const char *name, struct decision *ret)
{
	struct decision next;

	memcpy(&next, parent, offsetof(struct decision, active));
	next.literal = NULL;
	next.count = 0;
	next.depth++;
	for (unsigned i = 0; i < parent->count; i++)
		advance(tree, parent->active[i], name, &next);
	for (size_t i = 0; next.literal && i < next.literal->alias_count; i++)
		activate(&next, next.literal->aliases[i]);
	choose_rule(&next);
	next.access = access_of(&next);
	apply_base_absence(tree, parent->access == ACCESS_ANCESTOR, name, &next);
	memcpy(ret, &next, offsetof(struct decision, active) + next.count * sizeof(const struct position *));
}

void policy_decide_path(const struct tree *tree, const char *path, struct decision *ret)
{
	_cleanup_free_ char *copy = xstrdup(path);

	policy_decide_root(tree, ret);
	component_foreach (name, copy)
		policy_decide(tree, ret, name, ret);
}

void policy_decide_position(const struct tree *tree, const struct position *position, struct decision *ret)
{
	if (!position->parent) {
		policy_decide_root(tree, ret);
		return;
	}
	policy_decide_position(tree, position->parent, ret);
	policy_decide(tree, ret, position->name, ret);
}

bool decision_is_speculative(const struct decision *decision)
{
	return decision->access == ACCESS_ANCESTOR && !(decision->literal && decision->literal->leads);
}

bool decision_is_uncached(const struct decision *decision)
{
	return decision->exact && decision->rule->uncached;
}

enum reason decision_reason(const struct decision *decision)
{
	const struct rule *rule = decision->rule;

	if (decision->access >= ACCESS_READ)
		return decision->access == ACCESS_READ ? REASON_READ_ONLY : REASON_GRANTED;
	if (!rule_is_carve_out(rule))
		return REASON_NO_GRANT;
	if (rule->kind == RULE_DENY)
		return rule->implied ? REASON_OTHER_SESSION : REASON_DENY_RULE;
	return rule->kind == RULE_ABSENT ? REASON_ABSENT_RULE : REASON_RESERVED;
}

const char *reason_name(enum reason reason)
{
	static const char *const names[] = {"granted",   "missing",          "no_grant",
					    "deny_rule", "absent_rule",      "other_session",
					    "read_only", "host_permissions", "reserved"};

	return names[reason];
}

int decide_write(const struct decision *path)
{
	if (path->access == ACCESS_WRITE)
		return 0;
	return path->access == ACCESS_READ ? -EROFS : -EACCES;
}

int decide_mkdir(const struct decision *path)
{
	/* The missing parent of a write grant. Making it gives the session nothing but the way there. */
	if (path->access == ACCESS_READ && path->literal && path->literal->leads_to_write)
		return 0;
	return decide_write(path);
}

int decide_remove(const struct decision *path)
{
	/* Without the link, the carve-out that is spelled through it would stop covering its target. */
	if (path->access == ACCESS_WRITE && path->literal && path->literal->pinned_link)
		return -EACCES;
	return decide_write(path);
}

int decide_symlink(const struct decision *parent, const struct decision *path)
{
	if (path->access != ACCESS_WRITE)
		return decide_write(path);
	/* A link in the place of a grant's root would be taken for the operator's, and move the grant. */
	if (parent->access != ACCESS_WRITE)
		return -EACCES;
	/* One on the way to a carve-out would lead what the host writes there to a place that the session reads. */
	return path->literal && path->literal->guards ? -EACCES : 0;
}

static bool guards_more(const struct decision *one, const struct decision *other)
{
	for (unsigned i = 0; i < one->count; i++)
		if (one->active[i]->guards && !is_active(other, one->active[i]))
			return true;
	return false;
}

/*
 * With the same carve-outs half-matched at both ends, everything inside is judged as before. The contents are not
 * looked at: that would race with the host, and tell the session whether a denied file exists.
 */
int decide_move_directory(const struct decision *from, const struct decision *to)
{
	if (guards_more(from, to))
		return -EACCES;
	/* Nothing would escape, but files could be planted. EXDEV makes mv copy them, so that each is judged. */
	return guards_more(to, from) ? -EXDEV : 0;
}
