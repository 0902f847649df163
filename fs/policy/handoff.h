/* The members of a policy's "handoff". */
#pragma once

#include "policy/fields.h"

#define HANDOFF_DEFAULT_BYTES (1 << 20)

extern const struct field handoff_fields[];
