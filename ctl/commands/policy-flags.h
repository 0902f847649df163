/*
 * Builds a policy from -p FILE and from --read, --write, --deny, --env and --net, which add to it. The result is
 * canonical, and has passed the same checks as a policy file.
 */
#pragma once

#include "cli/command.h"

/* `*ret_policy` is NULL if none of these options was given. */
int policy_from_flags(struct call *call, json_t **ret_policy);
