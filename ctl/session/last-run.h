/* What `isoctl suggest` needs to know of a session's latest run, and cannot read from the log. */
#pragma once

#include "session/session.h"

struct last_run {
	int64_t started_ms;
	int status;                      /* the command's exit status; negative if it could not be started */
	const char *program, *directory; /* as given, and the caller's working directory; either may be NULL */
};

/* Does nothing for a run that opened the view and succeeded: the opening says as much. A failure is ignored. */
void last_run_save(const struct session *session, const struct last_run *run);
/* Points into the session. Without a saved run, it is the latest opening, with status 0. */
void last_run_get(const struct session *session, struct last_run *ret);
