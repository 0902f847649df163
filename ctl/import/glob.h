/*
 * Translates sandbox-runtime's globs into isoview's patterns. A translation never matches less than the glob, so it is
 * safe for a deny.
 */
#pragma once

#include <stdbool.h>

/* A pattern that matches all that the glob does, and more where isoview lacks its syntax. */
char *glob_translate(const char *glob);
/* Whether that pattern covers no more than the glob. */
bool glob_is_exact(const char *glob);
