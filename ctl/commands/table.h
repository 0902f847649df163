/* Every command of isoctl, in the order of the help. Dispatch, --help and completion all read this table. */
#pragma once

#include "cli/command.h"

/* Ends with NULL. */
extern const struct command *const commands[];
