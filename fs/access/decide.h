/*
 * Which rule covers a path, and what access that gives. A decision is made one component at a time, on a path that
 * holds no link, from names alone: so a refusal says nothing about what the host has. Where the policy lets the
 * host matter, the decision is ACCESS_UNKNOWN until existence.h completes it.
 *
 * Nothing in fs/access does I/O. entry.h says what a lookup and a listing show of a decided path, and permit.h what may
 * be done with it.
 */
#pragma once

#include "access/position.h"
#include "base/digest.h"

/* A path on which more patterns than this are partly matched at once is refused. */
#define DECISION_WIDTH 96
/* So is one along which more rules than this match, in a policy that has "except". */
#define DECISION_MATCH_LIMIT 64
/* Each request walks its path from the root, so a name deeper than this is not looked up. */
#define PATH_DEPTH_LIMIT 512

/* A running view stores these numbers, so only append. Their order means nothing: see access_meets(). */
enum access {
	ACCESS_REFUSED,
	ACCESS_ABSENT,
	ACCESS_PASSAGE,  /* a synthetic directory that can be passed through, and is in no listing */
	ACCESS_ANCESTOR, /* a synthetic directory, or a link, on the way to a grant */
	ACCESS_READ,
	ACCESS_WRITE,
	ACCESS_UNKNOWN, /* it depends on what the host has at the path. Until that is known it allows nothing. */
};

/* What an operation needs of a path. */
enum need {
	NEED_TRAVERSE, /* it can be looked up */
	NEED_VISIBLE,  /* it is in its parent's listing */
	NEED_READ,
	NEED_WRITE,
};

enum reason {
	REASON_GRANTED,
	REASON_MISSING,
	REASON_NO_GRANT,
	REASON_DENY_RULE,
	REASON_ABSENT_RULE,
	REASON_OTHER_SESSION,
	REASON_READ_ONLY,
	REASON_HOST_PERMISSIONS,
	REASON_RESERVED,
	REASON_HIDDEN_FROM_GIT, /* see git-guard.h */
	REASON_DIGEST_MISMATCH, /* see verify.h */
	REASON_RECORD_FULL,     /* see record/changes.h */
};

struct decision {
	enum access access;
	const struct rule *rule;         /* the one that covers the path, or NULL */
	bool exact;                      /* it matched this very path, and not a directory above */
	const struct position *position; /* NULL unless some rule's path goes through this path by name */

	bool doubtful_spelling; /* it holds only if the directory tells letter cases apart: see spelling.h */
	bool depends_on_host;   /* it was ACCESS_UNKNOWN, so the kernel must not cache it */

	bool verified;                 /* it opens only as the list of digests has it: see verify.h */
	const struct digest *approved; /* what that list has for it, or NULL */

	/* What the decision on a child starts from. */
	bool in_within_root, in_skill_root;         /* only with "skills.digests" */
	bool policy_rule_is_first;                  /* it took over from no other rule of the policy */
	bool concealed;                             /* the session may not learn what exists here */
	const struct rule *only_new_rule;           /* it covers the path if nothing else does and the host lacks it */
	const struct rule *policy_rule, *base_rule; /* the winners so far among the policy's and the base profile's */
	unsigned depth, policy_rule_depth, active_count, match_count;
	const struct position *active[DECISION_WIDTH]; /* the positions that match the path */
	/* With "except" only: every rule that has matched so far, to choose again when one is cancelled. */
	struct match {
		const struct rule *rule;
		unsigned depth;
	} matches[DECISION_MATCH_LIMIT];
};

void decide_root(const struct tree *tree, struct decision *ret);
/* `ret` may be `parent`. */
void decide_child(const struct tree *tree, const struct decision *parent, const char *name, struct decision *ret);
void decide_path(const struct tree *tree, const char *path, struct decision *ret);
void decide_position(const struct tree *tree, const struct position *position, struct decision *ret);

static inline bool access_meets(enum access access, enum need need)
{
	switch (access) {
	case ACCESS_WRITE:
		return true;
	case ACCESS_READ:
		return need != NEED_WRITE;
	case ACCESS_ANCESTOR:
		return need == NEED_TRAVERSE || need == NEED_VISIBLE;
	case ACCESS_PASSAGE:
		return need == NEED_TRAVERSE;
	default:
		return false;
	}
}

static inline bool decision_may_traverse(const struct decision *decision)
{
	return access_meets(decision->access, NEED_TRAVERSE);
}

static inline bool decision_is_visible(const struct decision *decision)
{
	return access_meets(decision->access, NEED_VISIBLE);
}

static inline bool decision_may_read(const struct decision *decision)
{
	return access_meets(decision->access, NEED_READ);
}

/* Whether rules/probe.h has to complete it. */
static inline bool decision_is_incomplete(const struct decision *decision)
{
	return decision->access == ACCESS_UNKNOWN || decision->doubtful_spelling;
}

/* Whether its file is in the session's private directory, and not at the host's path. */
static inline bool decision_is_private(const struct decision *decision)
{
	return decision->access == ACCESS_WRITE && rule_is(decision->rule, RULE_PRIVATE);
}

/* Whether a name in this directory could be private. */
bool decision_may_hold_private(const struct decision *decision);
/* Whether the position matches the path. */
static inline bool decision_has_active(const struct decision *decision, const struct position *position)
{
	for (unsigned i = 0; i < decision->active_count; i++)
		if (decision->active[i] == position)
			return true;
	return false;
}

/* Whether a grant with a wildcard could match beneath the path. */
static inline bool decision_leads_to_pattern_grant(const struct decision *decision)
{
	for (unsigned i = 0; i < decision->active_count; i++)
		if (position_leads_to_pattern_grant(decision->active[i]))
			return true;
	return false;
}

/* Whether the path is an ancestor for that reason alone. */
static inline bool decision_is_pattern_ancestor(const struct decision *decision)
{
	return decision->access == ACCESS_ANCESTOR && !position_leads_to_grant(decision->position);
}

/* Whether the kernel has to look the name up at every access. */
bool decision_is_uncached(const struct decision *decision);
/* Why the path cannot be read or, if it can, why it cannot be written. */
enum reason decision_reason(const struct decision *decision);
const char *reason_name(enum reason reason);
