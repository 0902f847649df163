/* Applying the hunks of one section to one file's content, within a budget. */
#pragma once

#include "handoff/git.h"
#include "handoff/patch.h"

/* A repository that exists in memory only, and so has no configuration, attributes or filters. */
int content_open_scratch(git_repository **ret_scratch, struct error *err);
/*
 * Writes the new content to `scratch` as the blob `ret_id`, and returns the lines and bytes that it adds. If a binary
 * hunk would inflate to more than `bytes_left`, it stops early with a cost above that, and does not set `ret_id`.
 */
int content_apply(git_repository *scratch, const struct section *section, const struct buffer *old, uint64_t bytes_left,
		  git_oid *ret_id, struct cost *ret_cost, struct error *err);
