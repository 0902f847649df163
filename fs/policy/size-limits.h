/* The policy's "limits": sizes, written as "512M" or as a number of bytes. */
#pragma once

#include <stdint.h>

#include "policy/fields.h"

extern const struct field limits_fields[];

/* A member of a canonical policy's "limits" in bytes, or 0 if it is not set. */
uint64_t policy_limit(const json_t *policy, const char *name);
