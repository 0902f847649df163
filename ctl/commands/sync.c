#include "cli/command.h"
#include "cli/output.h"
#include "session/session.h"

static int sync_view(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	struct error *err = &call->err;

	if (registry_open(&registry, err) < 0 || session_get(&registry, call->arguments[0], &session, err) < 0 ||
	    session_require_open(&session, err) < 0 ||
	    session_ask(&session, json_pack("{s:s}", "command", "sync"), NULL, err) < 0)
		return -1;
	return call->json ? output_json(json_pack("{s:s, s:b}", "session", session.id, "synced", true)) : 0;
}

const struct command command_sync = {
	.name = "sync",
	.usage = "ID",
	.summary = "Wait until every earlier change on the host shows in the view",
	.min_arguments = 1,
	.max_arguments = 1,
	.sessions = SESSIONS_OPEN,
	.run = sync_view,
};
