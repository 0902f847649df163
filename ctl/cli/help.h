/* Prints --help. Commands and options come from `struct command`, so the help matches what is parsed. */
#pragma once

#include "cli/command.h"

void help_command(const struct command *command);
/* The commands of a table, or those of one group such as "gen". */
void help_overview(const struct command *const *table, const char *group);
