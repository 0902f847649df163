#include "commands/want-flags.h"

static int clear(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_json_ json_t *record = NULL;
	const char *id = call->arguments[0];

	if (require_live_no(call) < 0 || registry_from_call(call, &registry) < 0 ||
	    generation_end(registry.store, id, NULL, "cleared", -1, &call->err) < 0 ||
	    store_latest_generation(registry.store, id, &record, &call->err) < 0)
		return -1;
	return output_generation(call, record);
}

const struct command command_gen_clear = {
	.name = "gen clear",
	.usage = "ID --live no",
	.summary = "End the record of a process that is gone",
	.flags = (const struct flag[]){LIVE_NO_FLAG, {0}},
	.min_arguments = 1,
	.max_arguments = 1,
	.sessions = SESSIONS_WITH_GENERATION,
	.run = clear,
};
