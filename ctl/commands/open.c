#include "cli/command.h"
#include "cli/output.h"
#include "commands/policy-flags.h"
#include "server/session-dir.h"
#include "session/lifecycle.h"

static int open_view(struct call *call)
{
	const char *id = call->arguments[0];
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_spec_ struct spec spec = {0};
	_cleanup_loaded_policy_ struct loaded_policy policy = {0};
	_cleanup_free_ char *view = NULL;
	struct error *err = &call->err;

	if (policy_flags_require(call) < 0 || session_id_check(id, err) < 0 || policy_from_flags(call, &policy) < 0 ||
	    registry_open(&registry, err) < 0 || session_make_spec(&registry.dirs, id, &policy, &spec, err) < 0)
		return -1;
	if (session_check_spec(&spec, NULL, err) < 0 || session_lock(&registry, id, &session, err) < 0 ||
	    session_open(&session, &spec, err) < 0)
		return -1;
	view = session_dir_view_path(session.runtime_dir, id);
	if (call->json)
		return output_json(
			json_pack("{s:s, s:s, s:s}", "session", id, "view", view, "policy_digest", spec.digest));
	output_line(stdout, "%s", view);
	return 0;
}

const struct command command_open = {
	.name = "open",
	.usage = "ID (-p POLICY | --profile PROFILE) [OPTION...]",
	.summary = "Mount a session's view and print its path",
	.details = "The view stays until isoctl close. Opening it again with the same policy changes nothing.",
	.flags = (const struct flag[]){POLICY_FLAGS("the session's policy"), {0}},
	.min_arguments = 1,
	.max_arguments = 1,
	.sessions = SESSIONS_USABLE,
	.run = open_view,
};
