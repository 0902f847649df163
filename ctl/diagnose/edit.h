/* Adds and removes entries in a policy's lists, in memory only. */
#pragma once

#include "policy/spec.h"

const char *edit_add_pattern(json_t *policy, const char *key, const char *pattern);
/* Adds the pattern that matches exactly `path`, and returns it. NULL if a policy cannot hold that path. */
const char *edit_add_path(json_t *policy, const char *key, const char *path);
/* Removes the entry that gives `pattern` for this session, and returns it. NULL if there is none. */
json_t *edit_remove(json_t *policy, const char *key, const char *pattern, const char *session);
