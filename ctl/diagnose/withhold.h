/* What `suggest` never proposes. The paths come from a session, which may have tried them to get them granted. */
#pragma once

#include "rules/rules.h"

struct limits {
	const struct rules *rules;
	const struct strings *other_ids;   /* the other sessions that state.db knows */
	const struct strings *other_paths; /* from withhold_add_own_paths(), for each of them */
};

/* Adds the paths that a policy names by ${session}, with their links resolved. */
void withhold_add_own_paths(const json_t *policy, const char *session, struct strings *out);
/* Why the path must not be proposed, by this spelling or with its links resolved; or NULL. */
const char *withhold_reason(const struct limits *limits, const char *path, bool write);
/* Whether it is a directory that holds too much to be proposed whole. */
bool withhold_is_too_wide(const struct limits *limits, const char *path);
