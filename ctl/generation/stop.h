/* Ending a session's processes. They are found by ancestry, never by name, and each is signalled through a pidfd. */
#pragma once

#include "generation/process-scan.h"

/*
 * Kills all that the scan found, and confirms that it is gone. Does not change the generation's record. The caller
 * holds the start lock (start-lock.h).
 */
int stop_scanned_processes(struct registry *registry, const char *id, const struct process_scan *scan,
			   struct error *err);
/*
 * Closes the view that a stopped process left behind, unless it is shared. With `force`, also closes a view that an
 * `isoctl run` still uses, which kills that run. Returns 1 if there was such a run, else 0, or -1 on failure.
 */
int stop_view(struct registry *registry, const char *id, bool force, struct error *err);

/* The report is the output of `isoctl stop --json`. */
int session_stop(struct registry *registry, const char *id, json_t **ret_report, struct error *err);
/*
 * For commands that otherwise see only processes inside a view. If the session has a live unisolated process, this
 * fails with SESSION_ALIVE or, with `force`, stops it.
 */
int session_stop_unisolated(struct registry *registry, const char *id, bool force, struct error *err);
