/* Asking the person at the terminal. The question goes to stderr, so that stdout holds only the command's output. */
#pragma once

#include <stdbool.h>

/* Whether stdin is a terminal. A "yes" from a pipe does not count as consent. */
bool confirm_is_possible(void);
/* Anything but "y" or "yes" is no. */
bool confirm(const char *question);
