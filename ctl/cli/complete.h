/*
 * `isoctl __complete WORD...`, which the shells' completions call with the words after "isoctl", the last being the one
 * under the cursor. The first line says what goes there: "files", "directories", "programs" or "words". After "words",
 * each line is a candidate, a tab and a description. For "--option=VALUE" the candidates are values.
 *
 * All of it comes from the table of commands. It contacts no server, creates no file and prints no error.
 */
#pragma once

#include "cli/command.h"

void complete(const struct command *const *commands, int count, char **words);
