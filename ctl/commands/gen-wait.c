#include "base/clock.h"
#include "commands/want-flags.h"

#define TIMEOUT_LIMIT 86400

static int wait_for_commit(struct call *call)
{
	const char *timeout = call_option(call, "timeout") ? call_option(call, "timeout") : "30";
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_json_ json_t *record = NULL;
	char *end;
	double seconds = strtod(timeout, &end);

	if (end == timeout || *end || !(seconds >= 0 && seconds <= TIMEOUT_LIMIT))
		return call_usage(call, "--timeout takes 0 to %d seconds, not \"%s\"", TIMEOUT_LIMIT, timeout);
	if (registry_from_call(call, &registry) < 0 ||
	    generation_wait(registry.store, call->arguments[0], call_option(call, "nonce"), (int64_t)(seconds * SECOND),
			    &record, &call->err) < 0)
		return -1;
	return output_generation(call, record);
}

const struct command command_gen_wait = {
	.name = "gen wait",
	.usage = "ID --nonce NONCE [--timeout SECONDS]",
	.summary = "Wait until isoctl run --nonce has committed a generation",
	.details = "Send the process no input before this succeeds, and end it if this fails.",
	.flags = (const struct flag[]){NONCE_FLAG,
				       {"timeout", 0, "SECONDS", "how long to wait; the default is 30"},
				       {0}},
	.min_arguments = 1,
	.max_arguments = 1,
	.sessions = SESSIONS_WITH_GENERATION,
	.run = wait_for_commit,
};
