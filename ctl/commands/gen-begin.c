#include "base/text.h"
#include "cli/output.h"
#include "commands/want-flags.h"
#include "session/lifecycle.h"

static int begin(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_desired_process_ struct desired_process want = {0};
	_cleanup_json_ json_t *record = NULL;
	const char *nonce;
	uint64_t after;

	if (text_to_number(call_option(call, "after"), INT64_MAX - 1, &after) < 0)
		return call_usage(call, "--after takes the generation that gen decide printed, not \"%s\"",
				  call_option(call, "after"));
	if (require_live_no(call) < 0 || want_from_flags(call, &registry, &want) < 0 ||
	    session_check_spec(&want.spec, NULL, &call->err) < 0 ||
	    desired_process_open_launcher(registry.store, &want, &call->err) < 0 ||
	    generation_begin(&registry, &want, (json_int_t)after, false, "gone", NULL, &record, &call->err) < 0)
		return -1;
	nonce = json_get_string(record, "nonce");
	if (call->json)
		return output_json(json_pack("{s:I, s:s}", "generation", generation_number(record), "nonce", nonce));
	output_line(stdout, "%lld %s", generation_number(record), nonce);
	return 0;
}

const struct command command_gen_begin = {
	.name = "gen begin",
	.usage = "ID " WANT_USAGE " --live no --after N",
	.summary = "Record that a process is about to start",
	.details = "It ends any earlier record, and prints the new generation and its nonce once they are on disk.",
	.flags = (const struct flag[]){WANT_FLAGS,
				       CWD_FLAG,
				       LIVE_NO_FLAG,
				       {"after", 0, "N", "the generation that gen decide printed", .required = true},
				       {0}},
	.min_arguments = 1,
	.max_arguments = 1,
	.run = begin,
};
