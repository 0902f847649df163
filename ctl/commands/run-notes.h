/* The notes that `run` prints on stderr for a person. They never change its exit status; --quiet drops them. */
#pragma once

#include "cli/command.h"
#include "session/session.h"

/* If stderr is a terminal, lists the paths of --read that do not exist on the host. */
void note_missing_grants(const struct call *call, const char *session);
/* If stderr is a terminal, says that the command starts in /tmp because `from` is not granted. */
void note_cwd_not_granted(const char *from);
/* Says that the view to join is closed, so the command has no grants. */
void note_view_closed(const char *session);
/* For a made-up id, which the user would not know otherwise. */
void note_recorded(const char *id);
/* Printed even with --quiet: the log is a record that an operator relies on. */
void note_log_unsaved(const char *id, const char *state_dir);
