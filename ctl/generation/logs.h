/*
 * The output of processes that the `process` backend starts: logs/ID/GENERATION.log in the state directory. Each
 * generation has its own, because a process can read its log, and the one before it may have had more rights.
 */
#pragma once

#include "session/session.h"

char *logs_path(const struct dirs *dirs, const char *id, json_int_t generation);
/* Makes the session's directory, and checks that it can be written. */
int logs_prepare(const struct dirs *dirs, const char *id, struct error *err);
/* Deletes the logs of a pruned session, unless it has been started again since. */
int logs_forget(struct registry *registry, const char *id, struct error *err);
