#include "cli/command.h"
#include "cli/output.h"
#include "server/session-dir.h"
#include "session/lifecycle.h"

static int open_view(struct call *call)
{
	const char *id = call->arguments[0], *file = call_option(call, "policy");
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_spec_ struct spec spec = {0};
	_cleanup_json_ json_t *policy = NULL;
	_cleanup_free_ char *view = NULL;
	struct error *err = &call->err;

	if (session_id_check(id, err) < 0 || policy_read_file(file, dirs_home(), &policy, err) < 0 ||
	    registry_open(&registry, err) < 0)
		return -1;
	session_make_spec(&registry.dirs, id, policy, file, &spec);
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
	.usage = "ID -p POLICY",
	.summary = "Mount a session's view and print its path",
	.details = "The view stays until isoctl close. Opening it again with the same policy changes nothing.",
	.flags = (const struct flag[]){{"policy", 'p', "FILE", "the session's policy", .required = true}, {0}},
	.min_arguments = 1,
	.max_arguments = 1,
	.run = open_view,
};
