/*
 * Decides which paths `isoctl suggest` must never propose. The paths come from the refusal log and are untrusted: a
 * session may have tried them just to get them granted.
 */
#pragma once

#include "rules/rules.h"

struct suggest_filter {
	const struct rules *rules;
	const struct strings *other_ids;   /* the other sessions that state.db knows */
	const struct strings *other_paths; /* from suggest_filter_add_session_paths(), for each */
};

/* Adds the paths that a policy names by ${session}, with their links resolved. */
void suggest_filter_add_session_paths(const json_t *policy, const char *session, struct strings *out);
/* Why the path must not be proposed, by this spelling or with its links resolved; or NULL. */
const char *suggest_filter_reason(const struct suggest_filter *filter, const char *path, bool write);
/* Whether it is a directory that holds too much to be proposed whole. */
bool suggest_filter_is_too_wide(const struct suggest_filter *filter, const char *path);
