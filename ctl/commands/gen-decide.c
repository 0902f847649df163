#include "base/identity.h"
#include "cli/output.h"
#include "commands/want-flags.h"
#include "sandbox/layout.h"
#include "session/handoff-terms.h"
#include "session/lifecycle.h"

static int print_verdict(const struct call *call, struct verdict verdict, const json_t *record)
{
	if (call->json)
		output_json(json_pack("{s:s, s:s, s:I, s:s}", "action", action_name(verdict.action), "reason",
				      verdict.reason, "generation", generation_number(record), "message",
				      verdict.meaning));
	else
		output_line(stdout, "%s %lld %s: %s", action_name(verdict.action), generation_number(record),
			    verdict.reason, verdict.meaning);
	return verdict.action == ACTION_REFUSE ? error_status(ERR_GEN_REFUSED) : 0;
}

/* Checked before answering "replace", so that the caller does not kill a process and then fail to start the next. */
static int check_usable(struct store *store, struct desired_process *want, struct error *err)
{
	_cleanup_rules_ struct rules *rules = NULL;
	_cleanup_layout_ struct layout layout = {0};

	if (want->isolated &&
	    (session_check_spec(&want->spec, &rules, err) < 0 || layout_plan(rules, "", &layout, err) < 0 ||
	     handoff_check_stored(store, &want->spec, err) < 0))
		return -1;
	return desired_process_open_launcher(store, want, err);
}

static int decide(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_desired_process_ struct desired_process want = {0};
	_cleanup_json_ json_t *record = NULL;
	struct error *err = &call->err;
	struct verdict verdict;
	struct identity boot;
	enum liveness live;
	const char *target;

	if (liveness_from_flags(call, &live) < 0 || target_from_flags(call, &target) < 0)
		return -1;
	if (live == LIVE_YES && !target)
		return call_usage(call, "--live yes needs --target, to say which process is alive");
	if (want_from_flags(call, &registry, &want) < 0 || identity_of_boot(&boot, err) < 0 ||
	    store_latest_generation(registry.store, want.id, &record, err) < 0)
		return -1;
	/* A generation of `run` is valid only while its process lives, so that must be known too. */
	if (live == LIVE_YES && generation_liveness_unknown(record, generation_liveness(record, boot.text)))
		live = LIVE_UNKNOWN;
	if (generation_judge(&registry, &want, record, live, generation_is_for(record, target, boot.text), &verdict,
			     err) < 0)
		return -1;
	if (verdict.action == ACTION_REPLACE && check_usable(registry.store, &want, err) < 0)
		return -1;
	return print_verdict(call, verdict, record);
}

const struct command command_gen_decide = {
	.name = "gen decide",
	.usage = "ID " WANT_USAGE " --live yes|no|unknown [--target T] [--replace]",
	.summary = "Say whether to reattach, replace, spawn or refuse",
	.details = "For a program that starts processes itself. It prints the action, the latest generation and the\n"
		   "reason, and changes nothing. The exit status is 75 for refuse.",
	.flags = (const struct flag[]){WANT_FLAGS,
				       CWD_FLAG,
				       {"live", 0, "yes|no|unknown", "whether the process runs", .required = true},
				       {"target", 0, "T", "your token for the process that runs"},
				       REPLACE_FLAG,
				       {0}},
	.min_arguments = 1,
	.max_arguments = 1,
	.run = decide,
};
