/* The tree that a patch makes of the stored commit. It is built and judged in memory, and written only after that. */
#pragma once

#include "handoff/git.h"
#include "handoff/patch.h"

struct proposal {
	git_repository *repo; /* borrowed */
	const json_t *terms;  /* borrowed */
	git_repository *scratch;
	git_index *before, *after;
	json_t *offences;     /* for handoff_note_offence() */
	struct strings files; /* every path at which the two trees differ, in order */
	struct cost cost;
};

#define _cleanup_proposal_ _cleanup_(proposal_clear)

/* For a proposal that has its `repo` and `terms`. Succeeds only if the result may be published. */
int proposal_make(struct proposal *proposal, const git_commit *base, const struct patch *patch, struct error *err);
int proposal_write(const struct proposal *proposal, git_oid *ret_tree, struct error *err);
void proposal_clear(struct proposal *proposal);
