/*
 * Sessions and their refusals in state.db. A session's record is {"session","state","instance","spec","opened_at",
 * "opened_ms","closed_at","restarts","requests","denials","dropped","generations"}; a refusal is a line of `isoctl log
 * --json`.
 */
#pragma once

#include <stdint.h>

#include "store/store.h"

#define REFUSAL_LIMIT 10000
/* The "op" of a hidden program that `run` found on the host. The session itself must not read such a line. */
#define REFUSAL_OP_PROGRAM "exec"

/* By their records alone, so one whose server has died counts as open. */
enum session_set {
	SESSIONS_ALL,
	SESSIONS_OPEN,
	SESSIONS_MOUNTED, /* open, and made by `isoctl open` */
	SESSIONS_USABLE,  /* closed or mounted: a new command can take the id */
	SESSIONS_RUNNING, /* open, or with a generation that has not ended */
	SESSIONS_WITH_GENERATION,
	SESSIONS_WITH_HANDOFF,
};

/* NULL if there is none. */
int store_find_session(struct store *store, const char *id, json_t **ret_record, struct error *err);
int store_list_sessions(struct store *store, json_t **ret_records, struct error *err);
/* Each spec is cut down to its digest, its policy's file and "manifest", unless it has that and `whole_if_manifest`. */
int store_list_briefly(struct store *store, enum session_set set, bool whole_if_manifest, json_t **ret_records,
		       struct error *err);
/* {"session"} for each. */
int store_list_ids(struct store *store, enum session_set set, json_t **ret_rows, struct error *err);
/* {"session","policy"} for every session. To save parsing it, the policy is empty unless the spec holds `text`. */
int store_list_policies_with(struct store *store, const char *text, json_t **ret_rows, struct error *err);

/*
 * Call it in a transaction. `instance` identifies this opening of the session. Of the refusals of earlier openings, the
 * newest REFUSAL_LIMIT / 2 are kept, and the rest are only counted in "dropped".
 */
int store_open_session(struct store *store, const char *id, const char *instance, json_t *spec, struct error *err);
int store_update_spec(struct store *store, const char *id, json_t *spec, struct error *err);
/* Sets the member "last_run" of the stored spec. The next opening or update drops it. */
int store_set_last_run(struct store *store, const char *id, json_t *run, struct error *err);
/* A NULL `instance` matches any. */
int store_close_session(struct store *store, const char *id, const char *instance, struct error *err);

/* `report` is a server's {"session","instance","restarts","requests","dropped","refusals"}. */
int store_save_report(struct store *store, json_t *report, struct error *err);
/* The same, for one of several views of a session: its counts are added to those that are there. */
int store_add_report(struct store *store, json_t *report, struct error *err);
/* Logs a hidden program for a session that has no server. */
int store_add_refused_program(struct store *store, const char *id, const char *path, struct error *err);
/* Oldest first. */
int store_list_refusals(struct store *store, const char *id, int64_t since_ms, json_t **ret_refusals,
			struct error *err);
