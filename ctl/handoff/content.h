/* Applying the hunks of one section to one file's content, within a budget. */
#pragma once

#include "handoff/git.h"
#include "handoff/patch.h"

/* A repository that exists in memory only, and so has no configuration, attributes or filters. */
int content_open_scratch(git_repository **ret_scratch, struct error *err);
/*
 * Leaves the new content in `scratch`, and says what it adds. If that is known to be more than `room` bytes, it stops
 * early and leaves `ret_id` as it is.
 */
int content_apply(git_repository *scratch, const struct section *section, const struct buffer *old, uint64_t room,
		  git_oid *ret_id, struct cost *ret_cost, struct error *err);
