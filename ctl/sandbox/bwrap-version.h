/* Whether bubblewrap is new enough. Asking costs a process, so a sandbox asks only after it has failed to start. */
#pragma once

#include "base/error.h"

/* The first with --perms. */
#define BWRAP_MINIMUM "0.5"
/* The first with --size. */
#define BWRAP_MINIMUM_FOR_SIZE "0.7"

/* Fails with BWRAP_UNAVAILABLE if `program --version` names an older one. A version that cannot be read passes. */
int bwrap_check_version(const char *program, const char *minimum, struct error *err);
