/* What a policy's "env" means for one environment variable. */
#pragma once

#include "base/json.h"

/* A member of "env", such as "set", or NULL. */
json_t *policy_env_member(const json_t *policy, const char *key);
/* Whether the caller's value is passed on: true of a few harmless variables, and of those in "keep". */
bool policy_env_keeps(const json_t *policy, const char *name);
/* The value that the session gets, or NULL. The caller frees it. */
char *policy_env_value(const json_t *policy, const char *session, const char *name);
