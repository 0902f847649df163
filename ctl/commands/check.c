#include "diagnose/check.h"
#include "base/alloc.h"
#include "cli/command.h"
#include "cli/output.h"
#include "commands/policy-flags.h"
#include "diagnose/roots.h"
#include "rules/enforce.h"
#include "session/handoff-terms.h"
#include "session/lifecycle.h"

static void print_warnings(const char *file, const json_t *warnings)
{
	const json_t *warning;
	size_t i, count = json_array_size(warnings);

	json_array_foreach (warnings, i, warning)
		output_labelled(stdout, STYLE_WARNING, "warning:", " %s: %s", json_get_string(warning, "code"),
				json_get_string(warning, "message"));
	if (count)
		output_line(stdout, "%s is valid, with %zu warning%s.", file, count, count == 1 ? "" : "s");
	else
		output_line(stdout, "%s is valid.", file);
}

/* Checking a policy makes no directory and no state file. */
static int find_dirs(struct dirs *ret, struct error *err)
{
	_cleanup_dirs_ struct dirs spelled = {0};

	if (dirs_find(&spelled, err) < 0)
		return -1;
	*ret = (struct dirs){root_resolve(spelled.state_dir), root_resolve(spelled.runtime_dir)};
	return 0;
}

static int check(struct call *call)
{
	const char *file = call->arguments[0], *given = call_option(call, "session");
	const char *id = given ? given : "SESSION";
	_cleanup_dirs_ struct dirs dirs = {0};
	_cleanup_spec_ struct spec spec = {0};
	_cleanup_rules_ struct rules *rules = NULL;
	_cleanup_loaded_policy_ struct loaded_policy policy = {0};
	_cleanup_json_ json_t *warnings = NULL;
	struct error *err = &call->err;

	if (!file && !call_option(call, "profile"))
		return call_usage(call, "check needs POLICY or --profile");
	if (session_id_check(id, err) < 0 || policy_flags_load(call, file, NULL, &policy) < 0 ||
	    find_dirs(&dirs, err) < 0 || session_make_spec(&dirs, id, &policy, &spec, err) < 0)
		return -1;
	rules = rules_new(&spec, NULL, NULL);
	if (rules_check_enforceable(rules, err) < 0 ||
	    ((given || !handoff_needs_id(spec.policy)) && handoff_check(&spec, err) < 0))
		return -1;
	warnings = check_policy(rules, given);
	if (call->json)
		return output_json(json_pack("{s:O}", "warnings", warnings));
	print_warnings(file ? file : "The policy", warnings);
	return 0;
}

const struct command command_check = {
	.name = "check",
	.usage = "[POLICY] [--profile PROFILE] [-s ID] [OPTION...]",
	.summary = "Validate a policy, and warn of likely mistakes",
	.details = "Warnings are about this host as it is now, and leave the exit status 0.",
	.flags = (const struct flag[]){{"session", 's', "ID", "also check this session's manifest, skills and paths"},
				       PROFILE_FLAGS,
				       CWD_FLAG,
				       {0}},
	.max_arguments = 1,
	.run = check,
};
