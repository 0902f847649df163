/* Writes the commented policy that `isoctl init` gives a new user. It never overwrites a file. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Makes the file. Whatever has that name already, a dangling link included, is left as it is. */
int starter_write(const char *path, const struct strings *profiles, struct error *err);
