/* The shipped profiles: policy files that are installed with isoview, and found relative to the running program. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* The names of all profiles, sorted. */
void profile_list(struct strings *out);
/* The path of that profile's file, or NULL. */
char *profile_find(const char *name, struct error *err);
