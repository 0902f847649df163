/* The log of refusals, in shared memory. Adding to it does no I/O; it reaches state.db later, as a report. */
#pragma once

#include "access/decide.h"
#include "nodes/shared.h"

struct refusals *refusals_new(struct shared *shared);
void refusals_free(struct refusals *refusals);
void refusals_add(struct refusals *refusals, const char *op, const char *path, int error, enum reason reason,
		  const struct rule *rule);
/* Starts the log from the lines of the session's earlier openings. */
void refusals_import(struct shared *shared, const json_t *lines, uint64_t dropped);

/* The lines of `isoctl log --json`, oldest first; with `since_ms`, only those that were last seen then or later. */
json_t *refusals_to_json(const struct shared *shared, int64_t since_ms);
/* For store_save_report(). */
json_t *refusals_report(const struct shared *shared, const char *session, int64_t since_ms);
