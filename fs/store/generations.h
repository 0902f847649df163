/*
 * Generations in state.db. A record has the columns of the table, with times as "begun_at", "committed_at" and
 * "ended_at". Only the latest record of a session can be pending or committed.
 */
#pragma once

#include "store/store.h"

/* Oldest first. */
int store_list_generations(struct store *store, const char *id, json_t **ret_records, struct error *err);
/* NULL if there is none. */
int store_latest_generation(struct store *store, const char *id, json_t **ret_record, struct error *err);

/*
 * Call it in a transaction, after ending the earlier generations. `record` is {"session","generation","policy_digest",
 * "nonce","boot_id","launcher","launcher_digest","backend","log_file"}. If the session has no row yet, it gets a closed
 * one, with `spec` and an empty instance.
 */
int store_add_generation(struct store *store, json_t *record, json_t *spec, struct error *err);
/*
 * Call it in a transaction. `values` is {"boot_id","target","process","supervisor","cgroup","launcher",
 * "launcher_digest"}; where the last two are null, the record keeps its own.
 */
int store_commit_generation(struct store *store, const char *id, json_t *values, struct error *err);
/*
 * Ends the pending or committed record, if it has this nonce. A NULL `nonce` matches any. A negative exit `status` is
 * stored as NULL.
 */
int store_end_generation(struct store *store, const char *id, const char *nonce, const char *reason, int status,
			 struct error *err);

/*
 * For `isoctl update`: sets the policy digest of the generation that was committed in the open view, and appends the
 * old digest to "superseded". With `undo`, it removes the last entry of "superseded" instead.
 */
int store_update_generation_digest(struct store *store, const char *id, const char *digest, bool undo,
				   struct error *err);
