/*
 * The options that give a policy, parsed in one place so that they mean the same in every command: a file, --profile,
 * --var and --chdir, and where a command has them --read, --write, --deny, --env, --net and --record, which add to it.
 */
#pragma once

#include "cli/command.h"
#include "policy/load.h"

/* clang-format off */
#define PROFILE_FLAGS \
	{"profile", 0, "PROFILE", "extend this shipped profile; it can stand in for the file", .repeats = true}, \
	{"var", 0, "NAME=VALUE", "the value of ${NAME} in the policy's paths", .repeats = true}
#define ADDING_FLAGS \
	{"read", 0, "PATH", "grant a path for reading", .repeats = true}, \
	{"write", 0, "PATH", "grant a path for writing", .repeats = true}, \
	{"deny", 0, "PATH", "refuse a path inside a grant", .repeats = true}, \
	{"env", 0, "NAME[=VALUE]", "keep or set an environment variable", .repeats = true}, \
	{"net", 0, NULL, "share the host's network"}, \
	{"record", 0, NULL, "record reads and changes, for isoctl reads, changes and undo"}, \
	{"chdir", 0, "DIR", "start in this directory, which is also ${cwd}"}
#define CWD_FLAG {"chdir", 0, "DIR", "the value of ${cwd}"}
#define POLICY_FLAGS(help) {"policy", 'p', "FILE", help}, PROFILE_FLAGS, CWD_FLAG
/* clang-format on */

/* Whether any option gives a policy or adds to one. */
bool policy_flags_given(const struct call *call);
/* A USAGE error unless there is --policy or --profile. */
int policy_flags_require(struct call *call);
/* `file` may be NULL. `earlier` is NULL, or a session's variables, which stay unless the options give others. */
int policy_flags_load(struct call *call, const char *file, json_t *earlier, struct loaded_policy *ret);
typedef int policy_loader(const struct policy_request *request, struct loaded_policy *ret, struct error *err);
/* The same, with another function in the place of policy_load(). */
int policy_flags_load_with(struct call *call, const char *file, json_t *earlier, policy_loader *load,
			   struct loaded_policy *ret);
/* As policy_flags_load(), for the file of --policy. */
int policy_from_flags(struct call *call, struct loaded_policy *ret);
