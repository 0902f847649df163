/*
 * `isoctl start`: scan for the session's processes, decide, and act on the verdict. Nothing is killed until every
 * possible check has passed. Nothing starts until the pending record is on disk. The new process commits the record
 * itself, so an old process cannot be taken for it. `isoctl start` may safely be killed at any point.
 */
#pragma once

#include "generation/generation.h"

struct start_request {
	struct desired_process *desired;
	char *const *argv; /* with a launcher, only its arguments */
	bool in_tmux;
	/* attempt_program() and attempt_directory() from ctl/diagnose, passed in because that folder is a higher layer.
	 */
	int (*check_program_access)(const struct spec *spec, const char *path);
	int (*check_directory_access)(const struct spec *spec, const char *path);
	const char *directory; /* absolute; NULL for the working directory */
};

/* The report is the output of `isoctl start --json`. */
int session_start(struct registry *registry, const struct start_request *request, json_t **ret_report,
		  struct error *err);
