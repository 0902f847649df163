/* A policy from -p and the flags that add to it. */
#pragma once

#include "cli/command.h"

/* `*ret_policy` is NULL if neither was given. */
int policy_from_flags(struct call *call, json_t **ret_policy);
