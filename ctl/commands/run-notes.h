/* What `run` tells a person on stderr, beside the command's own output. --quiet drops all of it. */
#pragma once

#include "cli/command.h"
#include "session/session.h"

/* On a terminal: the paths of --read that the host does not have. */
void note_missing_grants(const struct call *call, const char *session);
/* On a terminal: that the working directory is not kept. */
void note_moved(const char *from);
/* That there is no view to join. */
void note_view_closed(const char *session);
/* What the session has been refused since `since_ms`, if anything but routine probes. */
void note_refusals(const struct session *session, int64_t since_ms);
