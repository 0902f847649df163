/* Prints --help. Commands and options come from `struct command`, so the help matches what is parsed. */
#pragma once

#include "cli/command.h"

/* A heading, or a command under the last heading. A list of them ends with an empty one. */
struct overview_line {
	const char *heading;
	const struct command *command;
};

void help_command(const struct command *command);
/* All commands, or those of one group such as "gen". */
void help_overview(const struct overview_line *lines, const char *group);
