#include "commands/want-flags.h"

#include "base/text.h"
#include "cli/output.h"
#include "session/lifecycle.h"

#define TARGET_LIMIT 1024

int registry_from_call(struct call *call, struct registry *ret)
{
	return session_id_check(call->arguments[0], &call->err) < 0 ? -1 : registry_open(ret, &call->err);
}

int want_from_flags(struct call *call, struct registry *ret_registry, struct desired_process *ret_want)
{
	bool isolated = policy_flags_given(call);
	_cleanup_loaded_policy_ struct loaded_policy policy = {0};
	_cleanup_json_ json_t *pin = NULL;

	if (isolated && call_option(call, "unisolated") && !call_option(call, "policy") &&
	    !call_option(call, "profile"))
		return call_usage(
			call, "--read, --write, --deny, --env and --net make a policy, which --unisolated cannot have");
	if (!isolated == !call_option(call, "unisolated"))
		return call_usage(call, "%s needs either --policy or --unisolated; --profile can stand in for --policy",
				  call->command->name);
	if (policy_from_flags(call, &policy) < 0 || registry_from_call(call, ret_registry) < 0)
		return -1;
	*ret_want = (struct desired_process){call->arguments[0], .isolated = isolated,
					     .may_replace = call_option(call, "replace"),
					     .pin = call_option(call, "launcher")};
	if (session_make_spec(&ret_registry->dirs, ret_want->id, &policy, &ret_want->spec, &call->err) < 0)
		return -1;
	return ret_want->pin ? pin_get(ret_registry->store, ret_want->pin, &pin, &call->err) : 0;
}

int liveness_from_flags(struct call *call, enum liveness *ret)
{
	static const char *const words[] = {[LIVE_NO] = "no", [LIVE_UNKNOWN] = "unknown", [LIVE_YES] = "yes"};

	for (*ret = LIVE_NO; *ret <= LIVE_YES; ++*ret)
		if (text_equal(call_option(call, "live"), words[*ret]))
			return 0;
	return call_usage(call, "--live is yes, no or unknown, not \"%s\"", call_option(call, "live"));
}

int require_live_no(struct call *call)
{
	if (text_equal(call_option(call, "live"), "no"))
		return 0;
	error_set(&call->err, ERR_GEN_REFUSED,
		  "a record is kept until its process is known to be gone, and --live is %s",
		  call_option(call, "live"));
	return error_hint(&call->err, "end the process, confirm that it is gone, and then pass --live no");
}

int target_from_flags(struct call *call, const char **ret)
{
	*ret = call_option(call, "target");
	/* Reject "": a script passes that when its own lookup of the process has failed. */
	if (*ret && (!**ret || strlen(*ret) > TARGET_LIMIT || !text_is_utf8(*ret)))
		return call_usage(call, "--target takes 1 to %d bytes of UTF-8", TARGET_LIMIT);
	return 0;
}

int output_generation(const struct call *call, const json_t *record)
{
	if (!call->json)
		return 0;
	return output_json(json_pack("{s:s, s:I, s:s?}", "session", call->arguments[0], "generation",
				     generation_number(record), "state", json_get_string(record, "state")));
}
