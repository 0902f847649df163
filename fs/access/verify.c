#include "access/verify.h"

#include "access/tree.h"
#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"

bool verify_entry(const struct decision *decision, const struct stat *st)
{
	if (S_ISREG(st->st_mode))
		return decision->approved && (uint64_t)st->st_size <= VERIFIED_SIZE_LIMIT;
	if (S_ISLNK(st->st_mode))
		return decision->position && decision->position->leads_to_digest;
	/* The kernel would open a FIFO without asking. */
	return S_ISDIR(st->st_mode);
}

bool verify_content(const struct decision *decision, const struct digest *actual)
{
	return decision->approved && digest_equal(decision->approved, actual);
}

/* Where the text leads from the link's directory, or NULL. A link on the way has to pass verify_link() itself. */
static const struct position *find_target(const struct tree *tree, const struct position *link, const char *text)
{
	_cleanup_free_ char *copy = xstrdup(text);
	const struct position *at = *text == '/' ? &tree->root : link->parent;
	bool descended = false;

	component_foreach (name, copy) {
		/* After a name, which may be a link, ".." could lead anywhere. */
		if (!at || (descended && text_equal(name, "..")))
			return NULL;
		if (text_equal(name, "..")) {
			at = at->parent;
		} else if (!text_equal(name, ".")) {
			at = position_find(at, name);
			descended = true;
		}
	}
	return at;
}

/* Whether all that the list has at and beneath `one`, it has at and beneath `other` too. */
static bool is_listed_alike(const struct position *one, const struct position *other)
{
	if (!one->leads_to_digest)
		return true;
	if (!other || (one->digest && !(other->digest && digest_equal(one->digest, other->digest))))
		return false;
	position_foreach_child (child, one)
		if (!is_listed_alike(child, position_find(other, child->name)))
			return false;
	return true;
}

bool verify_link(const struct tree *tree, const struct decision *link, const char *text)
{
	const struct position *target;
	struct decision decision;

	if (!link->verified)
		return true;
	if (!tree->digests_apply || !link->position || !link->position->leads_to_digest)
		return false;
	target = find_target(tree, link->position, text);
	if (!target)
		return false;
	decide_position(tree, target, &decision);
	/* The kernel reads the target under its own name, so that is where the bytes are checked. */
	return decision.verified && decision_may_read(&decision) && is_listed_alike(link->position, target) &&
	       is_listed_alike(target, link->position);
}

uint64_t verify_version(const struct decision *decision)
{
	char digits[2 * sizeof(uint64_t) + 1] = "";

	if (!decision->approved)
		return 0;
	memcpy(digits, decision->approved->hex, sizeof(digits) - 1);
	return strtoull(digits, NULL, 16) | 1;
}

bool verify_node_is_outdated(const struct decision *decision, mode_t type, enum synthetic_kind synthetic,
			     uint64_t version)
{
	if (synthetic == SYNTHETIC_VERIFIED)
		return version != verify_version(decision);
	/* It was looked up before its path became that of a verified skill. */
	return decision->verified && !synthetic && type && !S_ISDIR(type) && !S_ISLNK(type);
}

bool verify_list_is_writable(const struct tree *tree, const struct tree *writable, const struct position *list,
			     const struct native *natives, size_t native_count)
{
	struct decision own, any;

	for (size_t i = 0; i < native_count; i++)
		if (natives[i].rule->kind == RULE_BIND && natives[i].writable &&
		    (list == natives[i].source || position_is_beneath(list, natives[i].source)))
			return true;
	decide_position(tree, list, &own);
	decide_position(writable, list, &any);
	return (own.access == ACCESS_WRITE && !decision_is_private(&own)) ||
	       (any.access == ACCESS_WRITE && rule_hides_other_sessions(own.rule));
}

static const struct position *find_within_root(const struct position *position)
{
	const struct position *found = position->is_within_root ? position : NULL;

	for (const struct position *child = position->names; child && !found; child = child->sibling)
		if (child->leads_to_within)
			found = find_within_root(child);
	return found;
}

static const struct position *find_overlapping_root(const struct position *position)
{
	/* Any directory there can become a skill, long after the bind is mounted. */
	for (const struct position *at = position->parent; at; at = at->parent)
		if (at->is_within_root)
			return at;
	return find_within_root(position);
}

const struct position *verify_find_bypassed(const struct native *bind)
{
	const struct position *root = find_overlapping_root(bind->position);

	if (bind->unfiltered)
		return NULL;
	return root ? root : find_overlapping_root(bind->source);
}
