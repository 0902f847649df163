/* Reads tools.json: what is known of other programs' files. Used for advice, never to decide access. */
#pragma once

#include "base/json.h"

/* One of its lists. It lives as long as the process. */
const json_t *tools_list(const char *key);
/* Whether `text` matches a pattern of that list, as by fnmatch() without flags. */
bool tools_match(const char *key, const char *text);
