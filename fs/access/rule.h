/* A rule as the rest of the program sees it. access/tree.h has its fields. The rule_is and rule_has predicates are
 * false of NULL. */
#pragma once

#include <stdbool.h>

/* Their order means nothing: rule_outranks() has the precedence. */
enum rule_kind {
	RULE_INFO,     /* the info directory, /.isoview, and what is in it */
	RULE_RESERVED, /* isoview's state and runtime directories, /proc and /sys */
	RULE_DENY,
	RULE_ABSENT,
	RULE_SCRATCH,
	RULE_BIND,
	RULE_PRIVATE,    /* the session's own, kept in the state directory */
	RULE_PROJECTION, /* a shared store, of which the session reads its own part */
	RULE_READ,
	RULE_WRITE,
	RULE_EXCEPTION, /* one pattern of an "except". It never wins; it cancels its carve-out. */
};

/* A file that the view serves and the host does not have. A running view stores these numbers, so only append. */
enum synthetic_kind {
	SYNTHETIC_NONE, /* the host's own file */
	SYNTHETIC_DIRECTORY,
	SYNTHETIC_MOUNT_POINT, /* an unreadable file, for a sandbox to bind a file or socket onto */
	SYNTHETIC_LINK,
	SYNTHETIC_SESSION_JSON,
	SYNTHETIC_DENIALS,
	SYNTHETIC_PROJECTION,
	SYNTHETIC_VERIFIED, /* the approved bytes of a skill's file, whichever file of the host has them: see verify.h
			     */
};

/* Whether it is a regular file whose content the view generates. */
static inline bool synthetic_has_content(enum synthetic_kind kind)
{
	return kind == SYNTHETIC_SESSION_JSON || kind == SYNTHETIC_DENIALS || kind == SYNTHETIC_PROJECTION;
}

struct rule;
struct tree;

/* Every rule of a tree, the latest first. */
const struct rule *tree_first_rule(const struct tree *tree);
const struct rule *rule_next(const struct rule *rule);

bool rule_is(const struct rule *rule, enum rule_kind kind);
/* It refuses what it matches: deny, absent or reserved. */
bool rule_is_carve_out(const struct rule *rule);
/* No policy can grant or refuse anything beneath it. */
bool rule_is_final(const struct rule *rule);
/* The view serves what it matches: read, write, private or a projection. */
bool rule_grants_read(const struct rule *rule);
bool rule_grants_write(const struct rule *rule);
/* A rule of the policy that allows less than writing the host's file. */
bool rule_restricts(const struct rule *rule);
/* A sandbox mounts something over the view there. */
bool rule_is_native(const struct rule *rule);
/* Whether `rule` wins over `other` when both match at one depth. Of two rules of one kind, neither does. */
bool rule_outranks(const struct rule *rule, const struct rule *other);

/* Each of these reads the field that struct rule describes. */
const char *rule_key(const struct rule *rule);
const char *rule_pattern(const struct rule *rule);
const char *rule_link_target(const struct rule *rule);
bool rule_has_exceptions(const struct rule *rule);
bool rule_has_wildcard(const struct rule *rule);
bool rule_is_from_base_profile(const struct rule *rule);
bool rule_is_from_command_line(const struct rule *rule);
bool rule_is_from_manifest(const struct rule *rule);
bool rule_hides_other_sessions(const struct rule *rule);
bool rule_is_unlogged(const struct rule *rule);
bool rule_is_uncached(const struct rule *rule);
bool rule_is_private_db(const struct rule *rule);
bool rule_is_overruled(const struct rule *rule);

/* "key: pattern", or NULL for no rule. */
char *rule_describe(const struct rule *rule);
