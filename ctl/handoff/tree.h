/*
 * A proposal is the tree that results from applying a patch to the stored base commit. It is built and checked in
 * memory, and only then written to the repository.
 */
#pragma once

#include "handoff/git.h"
#include "handoff/patch.h"

struct proposal {
	git_repository *repo; /* borrowed */
	const json_t *terms;  /* borrowed */
	git_repository *scratch;
	git_index *before, *after;
	json_t *violations;   /* for handoff_add_violation() */
	struct strings files; /* every path at which the two trees differ, sorted */
	struct cost cost;
};

#define _cleanup_proposal_ _cleanup_(proposal_clear)

/* The caller sets `repo` and `terms` first. Succeeds only if the result may be published. */
int proposal_make(struct proposal *proposal, const git_commit *base, const struct patch *patch, struct error *err);
int proposal_write(const struct proposal *proposal, git_oid *ret_tree, struct error *err);
void proposal_clear(struct proposal *proposal);
