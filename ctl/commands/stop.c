#include "generation/stop.h"
#include "cli/output.h"
#include "commands/want-flags.h"

static int stop_session(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_json_ json_t *report = NULL;

	if (registry_from_call(call, &registry) < 0 ||
	    session_stop(&registry, call->arguments[0], &report, &call->err) < 0)
		return -1;
	return call->json ? output_json(TAKE(report)) : 0;
}

const struct command command_stop = {
	.name = "stop",
	.usage = "ID",
	.summary = "End every process of a session",
	.details =
		"The command gets SIGTERM and two seconds; then all that descends from it is killed. The record ends\n"
		"once that is confirmed. Stopping twice is fine.",
	.min_arguments = 1,
	.max_arguments = 1,
	.sessions = SESSIONS_RUNNING,
	.run = stop_session,
};
