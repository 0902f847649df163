/*
 * Decides which paths `isoctl suggest` must never propose. The paths come from the refusal log and are untrusted: a
 * session may have tried them just to get them granted.
 */
#pragma once

#include "session/session.h"

struct suggest_filter {
	const struct rules *rules;
	const struct strings *other_ids;   /* the other sessions that state.db knows */
	const struct strings *other_paths; /* what their policies name by ${session}, with links resolved */
};

/* Fills the two lists of a filter. */
int suggest_filter_list_others(const struct session *session, struct strings *ids, struct strings *paths,
			       struct error *err);
/* Whether a policy gives the resolved `path` to another id. Unlike the next, it makes no guess from a name. */
bool suggest_filter_is_other_sessions(const struct suggest_filter *filter, const char *path);
/* Why the path must not be proposed, by this spelling or with its links resolved; or NULL. */
const char *suggest_filter_reason(const struct suggest_filter *filter, const char *path, bool write);
/* Whether it is a directory that holds too much to be proposed whole. */
bool suggest_filter_is_too_wide(const struct suggest_filter *filter, const char *path);
