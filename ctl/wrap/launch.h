/*
 * Starts the views of one call, and then becomes the real bubblewrap. So no process of isoview's stands between that
 * and its caller, and statuses, signals and descriptors are bubblewrap's own. The views are mounted in a mount
 * namespace of this process. When its last user has gone, however that came about, the kernel unmounts them and their
 * servers end.
 */
#pragma once

#include "wrap/command-line.h"
#include "wrap/settings.h"

/* Returns only on failure. */
int wrap_launch(const struct command_line *line, const struct wrap_settings *settings, struct error *err);
