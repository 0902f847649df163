/*
 * The options that start, run and the gen commands share, parsed in one place so that they mean the same in each. Most
 * describe the process that the caller wants to have running.
 */
#pragma once

#include "cli/command.h"
#include "commands/policy-flags.h"
#include "generation/generation.h"

/* clang-format off */
#define WANT_USAGE "(-p POLICY | --profile PROFILE | --unisolated) [--launcher NAME]"
#define WANT_FLAGS \
	{"policy", 'p', "FILE", "the process is to be isolated under this policy"}, \
	PROFILE_FLAGS, \
	{"unisolated", 0, NULL, "the process is to run without isolation"}, \
	{"launcher", 0, "NAME", "the process is to be this pinned launcher"}
#define REPLACE_FLAG {"replace", 0, NULL, "replace a process that has no record, or a newer policy than this"}
#define NONCE_FLAG {"nonce", 0, "NONCE", "what gen begin printed", .required = true}
#define LIVE_NO_FLAG {"live", 0, "no", "says that the earlier process is known to be gone", .required = true}
/* clang-format on */

/* Checks the id, which is the first argument, and opens the registry. */
int registry_from_call(struct call *call, struct registry *ret);
/* Like registry_from_call(), and also reads the policy and launcher options. */
int want_from_flags(struct call *call, struct registry *ret_registry, struct desired_process *ret_want);
int liveness_from_flags(struct call *call, enum liveness *ret);
/* Fails with GEN_REFUSED unless --live is "no". */
int require_live_no(struct call *call);
/* Reads --target. `*ret` is NULL if it was not given. */
int target_from_flags(struct call *call, const char **ret);
/* Prints {"session","generation","state"} if JSON is asked for. */
int output_generation(const struct call *call, const json_t *record);
