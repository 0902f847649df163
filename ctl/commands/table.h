/* Every command of isoctl, in the order of the help. Dispatch, --help and completion all read this table. */
#pragma once

#include "cli/help.h"

/* Ends with NULL. */
extern const struct command *const commands[];
/* The same commands, under a heading for each task. */
extern const struct overview_line command_overview[];
