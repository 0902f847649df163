/*
 * `isoctl start`: survey, decide, and act on the verdict. Nothing is killed until all that can be checked has been;
 * nothing starts until `pending` is on disk; and the commit is made by the new process itself, which cannot be an old
 * one. It may be killed at any point.
 */
#pragma once

#include "generation/generation.h"

struct start_request {
	struct want *want;
	char *const *argv; /* with a launcher, only its arguments */
	bool in_tmux;
	/* attempt_program(), which lies a layer above this one. */
	int (*reach_program)(const struct spec *spec, const char *path);
};

/* The report is the output of `isoctl start --json`. */
int session_start(struct registry *registry, const struct start_request *request, json_t **ret_report,
		  struct error *err);
