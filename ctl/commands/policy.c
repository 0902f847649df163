#include "cli/command.h"
#include "cli/output.h"
#include "commands/policy-flags.h"
#include "session/session.h"

static int print_session_policy(const char *id, struct error *err)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;

	if (registry_open(&registry, err) < 0 || session_get(&registry, id, &session, err) < 0)
		return -1;
	return output_json(json_incref(session.spec.policy));
}

static int print_policy(struct call *call)
{
	_cleanup_loaded_policy_ struct loaded_policy loaded = {0};

	if (!call->argument_count != policy_flags_given(call))
		return call_usage(call, "policy needs either a session's ID, or --policy or --profile");
	if (call->argument_count && (call_option(call, "var") || call_option(call, "chdir")))
		return call_usage(call, "a session's policy is expanded already, so --var and --chdir do not apply");
	if (call->argument_count)
		return print_session_policy(call->arguments[0], &call->err);
	if (policy_from_flags(call, &loaded) < 0)
		return -1;
	return output_json(json_incref(loaded.policy));
}

const struct command command_policy = {
	.name = "policy",
	.usage = "ID | -p POLICY | --profile PROFILE [OPTION...]",
	.summary = "Print a policy, merged and expanded",
	.details = "With ID, it is the policy that the session has, or had last. The output is a valid policy file, "
		   "which\n"
		   "extends nothing and has no variable but ${session}.",
	.flags = (const struct flag[]){POLICY_FLAGS("print this policy"), {0}},
	.max_arguments = 1,
	.run = print_policy,
};
