/* The steps of start.c that have files of their own. Both are taken with the start lock held. */
#pragma once

#include "generation/start.h"
#include "generation/survey.h"

#define SUPERVISOR_PROGRAM "isoview-supervisor"

/* Finds what would make the start fail. It starts and kills nothing of the session's. */
int start_check(struct registry *registry, const struct start_request *request, const struct survey *survey,
		struct error *err);
/* Starts a supervisor for a pending record, and returns when its command runs. */
int start_spawn(struct registry *registry, const struct start_request *request, const json_t *pending,
		struct error *err);
