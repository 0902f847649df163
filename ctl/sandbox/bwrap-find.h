/* Finds the real bubblewrap. Under `isoctl wrap`, the first bwrap on PATH is isoview's own. */
#pragma once

#include <stdbool.h>

#define WRAP_PROGRAM "isoview-bwrap"
/* The `bwrap` of `isoctl wrap` is a script that gives isoview-bwrap this option, and then its own path. */
#define WRAP_SCRIPT_OPTION "--isoview-script"

/* Whether `program` is such a script, or a link to isoview-bwrap. */
bool bwrap_is_ours(const char *program);
/* The first bwrap on PATH that is not, or NULL. */
char *bwrap_find(void);
