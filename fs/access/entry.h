/* What a session sees of a decided path: the answer to a lookup, and whether the name is in a listing. */
#pragma once

#include "access/decide.h"
#include "base/host.h"

struct view_entry {
	int error; /* 0, or the negative errno that a lookup gets */
	enum reason reason;
	enum synthetic_kind synthetic;
	struct host_stat stat;
};

/* Whether the entry depends on what the host has at the path. */
bool decision_needs_host(const struct decision *decision);
/* Completes `entry`. If the decision needs the host, `host_result` and entry->stat are what host_stat() gave. */
void decide_entry(const struct decision *decision, const char *name, int host_result, struct view_entry *entry);
/* The S_IFMT bits that the session sees, or 0 if the lookup fails. */
mode_t entry_type(const struct view_entry *entry);
/* Whether a lookup that failed is a refusal, and belongs in the log. */
bool entry_is_refusal(const struct view_entry *entry);

/* Whether a directory that exists in the view can be listed. */
bool decision_is_listable(const struct decision *decision);

/* Where a listing learns of a name, if it may show it at all. */
enum listed_from {
	LISTED_NEVER,
	LISTED_FROM_RULES,       /* whether or not the host's directory can be read */
	LISTED_FROM_HOST,        /* if the host's directory has it */
	LISTED_IF_GRANT_BENEATH, /* the same, if something that the host has beneath it is granted */
};

enum listed_from decide_listing(const struct decision *child);
/* Whether such a name stays in the listing, now that it has been looked up. */
bool entry_is_listed(const struct view_entry *entry);
