/* Ending a session's processes. They are found by descent alone, and each is signalled through a pidfd. */
#pragma once

#include "generation/survey.h"

/* With the start lock held (order.h): ends all that the survey found, and confirms it. The record stays as it is. */
int stop_surveyed(struct registry *registry, const char *id, const struct survey *survey, struct error *err);
/*
 * Closes what is left of a view that a process had of its own. With `force`, a view that a plain `run` still uses is
 * closed too, which kills it. Returns whether there was such a run.
 */
int stop_view(struct registry *registry, const char *id, bool force, struct error *err);

/* The report is the output of `isoctl stop --json`. */
int session_stop(struct registry *registry, const char *id, json_t **ret_report, struct error *err);
/* For those who know only of processes in a view: SESSION_ALIVE for an unisolated one, or with `force` its end. */
int session_stop_unisolated(struct registry *registry, const char *id, bool force, struct error *err);
