#include "cli/command.h"
#include "cli/output.h"
#include "commands/run-notes.h"
#include "generation/stop.h"
#include "session/lifecycle.h"

static int close_view(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	const char *id = call->arguments[0];
	int r;

	if (session_id_check(id, &call->err) < 0 || registry_open(&registry, &call->err) < 0 ||
	    session_stop_unisolated(&registry, id, call_option(call, "force"), &call->err) < 0 ||
	    (r = session_close(&registry, id, call_option(call, "force"), &call->err)) < 0)
		return -1;
	if (r > 0)
		note_log_unsaved(id, registry.dirs.state_dir);
	return call->json ? output_json(json_pack("{s:s, s:s}", "session", id, "state", "closed")) : 0;
}

const struct command command_close = {
	.name = "close",
	.usage = "ID [--force]",
	.summary = "Unmount a session's view",
	.details = "From then on the view answers nothing, also where it is still bind-mounted. Closing twice is fine.",
	.flags = (const struct flag[]){{"force", 'f', NULL,
					"close it although run or start uses it; their processes are killed"},
				       {0}},
	.min_arguments = 1,
	.max_arguments = 1,
	.sessions = SESSIONS_OPEN,
	.run = close_view,
};
