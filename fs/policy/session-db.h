/* The policy's "session_db". */
#pragma once

#include "policy/fields.h"

extern const struct field session_db_fields[];
field_reader session_db_read;
