#include "cli/command.h"
#include "cli/output.h"
#include "session/wrapped.h"

static int sync_session(const struct session *session, struct error *err)
{
	_cleanup_json_ json_t *request = json_pack("{s:s}", "command", "sync");
	_cleanup_json_ json_t *replies = json_array();
	_cleanup_strings_ struct strings views = {0};

	if (!session->spec.wrap)
		return session_ask(session, TAKE(request), NULL, err);
	wrapped_list_open(session, &views);
	return wrapped_ask_all(session, &views, request, replies, err);
}

static int sync_view(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	struct error *err = &call->err;

	if (registry_open(&registry, err) < 0 || session_get(&registry, call->arguments[0], &session, err) < 0 ||
	    session_require_open(&session, err) < 0 || sync_session(&session, err) < 0)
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
