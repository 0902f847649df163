/* What each tool restricts by itself. built-in/NAME.list is the array list_NAME, which ends with NULL. */
#pragma once

#include <stddef.h>

#include "import-built-in.inc"

#define built_in_foreach(item, list) for (const char *const *(item) = (list); *(item); (item)++)
