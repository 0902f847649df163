/*
 * The repository that a hand-off publishes to: inspecting it when a session opens, then committing and updating the
 * ref.
 */
#pragma once

#include <stdbool.h>

#include "handoff/git.h"

/* The repository's part of the terms (session/handoff-terms.h). */
int repo_inspect(const char *path, const char *ref, json_t **ret_terms, struct error *err);

/* Reads no configuration but the repository's own. */
int repo_open(const json_t *terms, git_repository **ret_repo, git_commit **ret_base, struct error *err);
/* Fails unless the ref is still at the stored commit, and is checked out nowhere. */
int repo_check_ref(git_repository *repo, const json_t *terms, struct error *err);
int repo_commit(const git_commit *base, const json_t *terms, const git_oid *tree_id, const char *message,
		git_oid *ret_id, struct error *err);
/* Compare-and-swap: HANDOFF_REF_MOVED unless the ref is still at `base`. */
int repo_move_ref(const git_commit *base, const json_t *terms, const git_oid *id, struct error *err);
/* Whether the commit is in the history of the ref. */
bool repo_ref_contains(git_repository *repo, const json_t *terms, const char *commit);
