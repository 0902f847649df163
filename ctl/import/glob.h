/* The globs of sandbox-runtime, in our pattern syntax. */
#pragma once

#include <stdbool.h>

/* A pattern that covers all that the glob does, and more where we lack its syntax. */
char *glob_translate(const char *glob);
/* Whether that pattern covers no more than the glob. */
bool glob_is_exact(const char *glob);
