/*
 * What `run` says once its command has ended: the likely causes of a failure, and a program that another has replaced.
 * It logs the hidden programs that it finds, for `suggest`. --quiet drops the notes and nothing else.
 */
#pragma once

#include "cli/command.h"
#include "diagnose/path-state.h"
#include "sandbox/sandbox.h"
#include "session/session.h"

struct outcome {
	struct call *call;
	const struct session *session;
	const char *command; /* what is looked for on PATH; NULL for a launcher */
	struct path_context context;
	struct strings search_path;
	json_t *earlier; /* the log before the run, if a directory of PATH is hidden */
	int64_t start_ms;
};

#define _cleanup_outcome_ _cleanup_(outcome_clear)

void outcome_begin(struct call *call, const struct session *session, const struct sandbox *sandbox,
		   struct outcome *ret);
/* `status` is that of sandbox_run(). Turns COMMAND_NOT_FOUND into COMMAND_REFUSED if the host has the command. */
void outcome_report(const struct outcome *outcome, int status);
void outcome_clear(struct outcome *outcome);
