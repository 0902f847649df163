/* The table of commands, in the order of the help. */
#pragma once

#include "cli/command.h"

/* Ends with NULL. */
extern const struct command *const commands[];
