/* The steps of start.c that have files of their own. The caller holds the start lock (start-lock.h). */
#pragma once

#include "generation/process-scan.h"
#include "generation/start.h"

#define SUPERVISOR_PROGRAM "isoview-supervisor"

/* Checks in advance for what would make the start fail. It neither starts nor kills a process of the session. */
int start_check(struct registry *registry, const struct start_request *request, const struct process_scan *scan,
		struct error *err);
/* Starts a supervisor for a pending record, and returns when its command runs. */
int start_spawn(struct registry *registry, const struct start_request *request, const json_t *pending,
		struct error *err);
