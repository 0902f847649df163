/*
 * Rules, arranged by path component. A position is one component of a rule's path: a name, a pattern, or `**`.
 * fs/rules builds the tree and fs/access reads it; no other folder may include this header.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "access/position.h"
#include "base/digest.h"

struct rule {
	enum rule_kind kind;
	const char *key;               /* where it comes from: a policy key, "base" or "isoview" */
	char *pattern;                 /* as the policy or the manifest spells it */
	char *link_target;             /* for SYNTHETIC_LINK */
	const struct position *source; /* for a bind, what is mounted: where "from" leads, or its own path */
	/* It binds the processors' topology, the one part of a reserved place that a policy can open. */
	bool binds_cpu_topology : 1;
	/* Its path has `*`, `?` or `**`. Such a grant never reopens a carve-out. */
	bool has_wildcard : 1;
	/* "base" added it. It applies only where no rule of the policy does; base-absence.h has the one exception. */
	bool from_base_profile : 1;
	/* It grants a skill that the manifest names. It never reopens a carve-out at `within_depth` or deeper. */
	bool from_manifest : 1;
	/* A deny that ${session} or a shared store implies. It yields to a rule that names the path literally. */
	bool hides_other_sessions : 1;
	/* A read or private grant that a sandbox mounts past the view, where native.h allows that. */
	bool prefers_native : 1;
	/* A private rule that covers only names that no other rule covers and that the host lacks. */
	bool only_new : 1;
	/* A private rule for the temporary names beside a private file. It ranks with the base profile. */
	bool for_temporaries : 1;
	/* A bind or scratch that stands for a mount on bubblewrap's command line. It grants nothing. */
	bool from_command_line : 1;
	/* Such a scratch in which nothing can be made. */
	bool takes_no_new_names : 1;
	/* Its refusals are left out of the log. */
	bool unlogged : 1;
	/* An absent rule that does not make the directories above it passable. */
	bool opens_no_passage : 1;
	/* It grants the session's own SQLite file, or that file's -wal, -shm or -journal. */
	bool is_private_db : 1;
	/* Its path is left out of the parent's listing, although it leads to a grant. */
	bool unlisted : 1;
	/* The kernel must send FUSE_LOOKUP for its path at every access. What can only be read is then a snapshot. */
	bool uncached : 1;
	/* A grant or absent rule that wins nowhere, so no way leads to it. It is set after all rules are placed. */
	bool overruled : 1;
	/* Not 0 in a carve-out that has "except", and the same number in each of its exceptions. */
	unsigned except_group;
	unsigned within_depth;         /* see from_manifest */
	enum synthetic_kind synthetic; /* what the view serves at the rule's own path */
	/* Where its path ends. */
	const struct position *end;
	struct rule *next; /* in the tree's list of all rules */
};

struct position {
	const char *name; /* for a pattern, PATTERN_KEY_PREFIX bytes and then the pattern */
	struct position *parent;
	struct position *names, *patterns, *any_depth; /* its children: two lists, and `**` */
	struct position *sibling;
	const char *suffix; /* the literal end of a pattern, which rules out most names without the matcher */
	unsigned suffix_length;
	unsigned depth;
	void *index;        /* the children by name, for tfind() */
	char *folded_name;  /* case_fold() of the name of a position that restricts, if that differs */
	void *folded_index; /* the named children that have one, for tfind() */

	const struct rule **rules; /* those whose path ends here */
	/* Carve-out patterns that matched a link to here. They go on matching beneath its target. */
	const struct position **aliases;
	unsigned rule_count, alias_count;

	bool literal : 1;   /* no pattern lies on the way here, so it stands for one path */
	bool carve_out : 1; /* beneath a pattern lie carve-outs or grants, never both */
	bool has_folded_child : 1, shares_folded_name : 1;

	/* What lies at or beneath it. */
	bool leads_to_grant : 1;         /* a grant that can win, or a link on the way to one */
	bool leads_to_pattern_grant : 1; /* such a grant, by way of a pattern */
	bool leads_to_write : 1;         /* a write grant without wildcards */
	bool leads_to_absent : 1;        /* an absent rule */
	bool leads_to_restriction : 1;   /* strictly beneath: a rule of the policy that allows less than writing */
	bool leads_to_within : 1;        /* a `within` root, where a grant can appear at any time */
	bool leads_to_private : 1;       /* a private rule, up to its first wildcard */
	bool leads_to_exception : 1;     /* strictly beneath: an exception */
	bool leads_to_mount : 1;         /* a mount point of the sandbox */

	bool link_to_grant : 1;     /* a grant's path goes through this link, so the session may read it */
	bool link_to_carve_out : 1; /* a carve-out's path does, so the session may not remove it */
	bool has_private_child : 1; /* a private rule matches names in this directory */
	bool conceals : 1;          /* "existence": "shown" does not apply at it or beneath it */
	bool is_bound : 1;          /* bubblewrap's command line binds it for writing */
	bool reserved : 1;          /* it is never looked up on the host */

	/* Only with "skills.digests": see verify.h. */
	bool is_within_root, is_skill_root;
	bool leads_to_digest;  /* the list has this path, or one beneath it */
	struct digest *digest; /* what the list has for this path, or NULL */

	/* What the host had when the rules were made. */
	bool is_other_sessions : 1; /* the name holds the session's id, and the host has it in another letter case */
	bool children_probed : 1;   /* the rules depend on what is in this directory */
	bool children_watched : 1;  /* and inotify reports changes to that */
	enum host_kind host;
	char *link_target;
	uint64_t inode;
};

/* A slash, which no name has, and a letter that keeps carve-outs and grants apart. */
#define PATTERN_KEY_PREFIX 2

/* Names that the base profile calls absent in the ancestors of grants. Both members are NULL without that profile. */
struct ancestor_names {
	const char *const *patterns; /* for fnmatch(), and then NULL */
	const struct rule *rule;
};

struct tree {
	struct position root;
	const char *session;
	char *folded_session; /* NULL if it is the same */
	struct rule *rules;
	struct ancestor_names absent_in_ancestors;
	struct ancestor_names absent_if_hidden; /* only where the name would be refused whatever the host has */
	bool shows_existence;
	bool digests_apply;     /* the list of digests is ok. Until then it approves nothing. */
	unsigned except_groups; /* how many carve-outs have "except" */
};

struct tree *tree_new(const char *session);
void tree_free(struct tree *tree);
/* A copy of `model` that the tree owns. */
struct rule *tree_new_rule(struct tree *tree, const struct rule *model, const char *pattern);

/* These add the positions that are missing. */
struct position *position_child(struct position *parent, const char *name);
struct position *position_at_path(struct position *start, const char *path);
struct position *position_at_pattern(struct position *start, const char *pattern, bool carve_out);

/* Takes over `folded`, which may be NULL. */
void position_set_folded_name(struct position *position, char *folded);
const struct position *position_find_folded(const struct position *parent, const char *folded);

void position_add_rule(struct position *position, const struct rule *rule);
