/*
 * Checks and records a hand-off when its session opens. Its terms are the policy's "handoff" with real paths, plus
 * "session", "base" (the commit at the ref), "name" and "email" (the committer) and "guarded" (the paths that make up
 * the repository). They are stored once, and collection uses only the stored terms. Until then no policy of the session
 * may grant writing to a guarded path.
 */
#pragma once

#include "policy/spec.h"
#include "store/store.h"

#define HANDOFF_PROGRAM "isoview-collect"
/* With a repository and a ref after it, that program prints the repository's part of the terms. */
#define HANDOFF_INSPECT "--inspect"

/* Whether the repository or the ref depends on the session's id, so that a made-up id would not find it. */
bool handoff_needs_id(const json_t *policy);
/* Checks the spec's own hand-off, if it has one. Changes nothing. */
int handoff_check(const struct spec *spec, struct error *err);
/* Checks the spec against a hand-off that is stored and not yet collected. Returns 1 if there is one. */
int handoff_check_stored(struct store *store, const struct spec *spec, struct error *err);
/* Does both, and makes the directory. `ret_terms` gets what is to be stored, or NULL. Needs the session's lock. */
int handoff_prepare(struct store *store, const struct spec *spec, json_t **ret_terms, struct error *err);
