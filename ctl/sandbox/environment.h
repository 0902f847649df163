/*
 * Builds the environment of a session's processes: a few harmless variables, and what the policy keeps or sets. Nothing
 * else is inherited from the caller.
 */
#pragma once

#include "base/json.h"

#define GIT_SETTINGS "GIT_CONFIG_PARAMETERS"

/* What git needs in that variable under the policy's "repository", or NULL. */
const char *environment_git_settings(const json_t *policy);
/* Appends them as NAME=VALUE. */
void environment_build(const json_t *policy, const char *session, struct strings *out);
