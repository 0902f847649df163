/* The hand-off of each session. schema/migrations says what its states mean. */
#pragma once

#include "store/store.h"

/* {"state","terms","result"}, or NULL. */
int store_find_handoff(struct store *store, const char *id, json_t **ret_record, struct error *err);
/* Stores a new hand-off in the state "waiting", replacing any that the session had. */
int store_open_handoff(struct store *store, const char *id, json_t *terms, struct error *err);
/* These two are durable transactions of their own. `result` may be NULL. */
int store_advance_handoff(struct store *store, const char *id, const char *state, json_t *result, struct error *err);
int store_discard_handoff(struct store *store, const char *id, struct error *err);
