/*
 * Rules, arranged by path component. A position is one component of a rule's path: a name, a pattern, or `**`. The
 * positions reached by names alone stand for real paths, and also remember what the host had there.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* From the strictest down: of two rules that match at one depth, the earlier kind wins. */
enum rule_kind {
	RULE_OWN,      /* /.isoview */
	RULE_RESERVED, /* no deeper rule overrides this kind or the one above */
	RULE_DENY,
	RULE_ABSENT,
	RULE_SCRATCH,
	RULE_BIND,
	RULE_PROJECTION,
	RULE_READ,
	RULE_WRITE,
};

/* What the view makes up at a rule's own path. */
enum made {
	MADE_NOTHING,
	MADE_DIRECTORY,
	MADE_FILE,
	MADE_LINK,
	MADE_SESSION,
	MADE_DENIALS,
	MADE_PROJECTION
};

struct rule {
	enum rule_kind kind;
	const char *key; /* where it comes from: a policy key, "base" or "isoview" */
	char *pattern;   /* as the policy or the manifest spells it */
	enum made made;
	char *link_target; /* for MADE_LINK */
	bool wildcard;
	bool base;     /* every other rule outranks it */
	bool implied;  /* guards other sessions' files, and yields to a rule that names one literally */
	bool quiet;    /* its refusals are not logged */
	bool uncached; /* the kernel must ask about this path every time */
	bool skill;
	bool overruled;        /* a stricter rule leaves nothing of it */
	unsigned within_depth; /* of a skill's `within` root */
	struct rule *next;     /* in the tree's list of all rules */
};

enum host_kind {
	HOST_UNKNOWN,
	HOST_MISSING,
	HOST_DIRECTORY,
	HOST_LINK,
	HOST_OTHER,
	HOST_BARRED /* the host does not say what is there */
};

struct position {
	const char *name;
	struct position *parent;
	struct position *names, *patterns, *any_depth; /* children */
	struct position *sibling;
	const char *end; /* of a pattern: its literal end, which rules out most names without the matcher */
	size_t end_length;
	void *index;
	unsigned depth;
	bool literal;   /* no pattern lies on the way here */
	bool carve_out; /* a pattern position holds carve-outs or grants, never both */

	const struct rule **rules;
	size_t rule_count;
	/* Carve-out patterns that matched a link to here. They go on matching beneath its target. */
	const struct position **aliases;
	size_t alias_count;

	bool leads;    /* to a grant that can win, or is a link on the way to one */
	bool may_lead; /* through a pattern */
	bool leads_to_write;
	bool passage;        /* to an absent rule */
	bool guards;         /* something beneath is less than writable */
	bool may_hold_skill; /* is or leads to a `within` root, where a grant can appear at any time */
	bool holds_mount;    /* is or leads to a mount point of the sandbox */
	bool shown_link, pinned_link, reserved;

	enum host_kind host;
	char *link_target;
	uint64_t inode;
	bool anchor, watched; /* children were looked at; and changes to them will be reported */
};

struct tree {
	struct position root;
	const char *session;
	struct rule *rules;
	const struct rule *ancestor_probes; /* answers for .git and package.json in ancestors, or NULL */
};

void tree_init(struct tree *tree, const char *session);
void tree_clear(struct tree *tree);
/* A copy of `model` that the tree owns. */
struct rule *tree_new_rule(struct tree *tree, const struct rule *model, const char *pattern);

/* These make the positions that are missing. */
struct position *position_child(struct position *parent, const char *name);
struct position *position_at_path(struct position *start, const char *path);
struct position *position_at_pattern(struct position *start, const char *pattern, bool carve_out);

struct position *position_find(const struct position *parent, const char *name);
void position_add_rule(struct position *position, const struct rule *rule);
char *position_path(const struct position *position);
/* What the host has there; for a position that was not looked at, why not: HOST_MISSING or HOST_BARRED. */
enum host_kind position_on_host(const struct position *position);
bool position_is_beneath(const struct position *position, const struct position *ancestor);

static inline bool rule_is_carve_out(const struct rule *rule)
{
	return rule && rule->kind >= RULE_RESERVED && rule->kind <= RULE_ABSENT;
}

/* "key: pattern", or NULL for no rule. */
char *rule_describe(const struct rule *rule);
