#include "commands/want-flags.h"
#include "session/update.h"

static int commit(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_error_ struct error ignored = {0};
	_cleanup_json_ json_t *record = NULL;
	struct commit_request proof = {call_option(call, "nonce")};

	if (target_from_flags(call, &proof.target) < 0 || registry_from_call(call, &registry) < 0 ||
	    generation_commit(&registry, call->arguments[0], &proof, &record, &call->err) < 0)
		return -1;
	if (json_get_string(record, "view_instance") &&
	    session_lock(&registry, call->arguments[0], &session, &ignored) == 0)
		session_show_generation(&session, generation_number(record));
	return output_generation(call, record);
}

const struct command command_gen_commit = {
	.name = "gen commit",
	.usage = "ID --nonce NONCE --target T",
	.summary = "Record that the process which was started is a new one",
	.details = "For an isolated process, the session's view must be open by now, or the record will never match.",
	.flags = (const struct flag[]){NONCE_FLAG,
				       {"target", 0, "T", "your token for this one process", .required = true},
				       {0}},
	.min_arguments = 1,
	.max_arguments = 1,
	.sessions = SESSIONS_WITH_GENERATION,
	.run = commit,
};
