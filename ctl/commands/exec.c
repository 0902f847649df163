#include <limits.h>

#include "base/path.h"
#include "base/text.h"
#include "cli/command.h"
#include "commands/run-outcome.h"
#include "generation/generation.h"
#include "sandbox/enter.h"
#include "store/generations.h"

static int require_open(const struct session *session, struct error *err)
{
	_cleanup_json_ json_t *latest = NULL;

	if (session->state == SESSION_OPEN)
		return 0;
	if (store_latest_generation(session->registry->store, session->id, &latest, err) < 0)
		return -1;
	if (generation_state(latest) == RECORD_COMMITTED && !json_get_bool(latest, "isolated"))
		error_set(err, ERR_SANDBOX_NOT_FOUND, "session %s was started with --unisolated, and has no sandbox",
			  session->id);
	else
		session_require_open(session, err);
	if (err->code == ERR_SESSION_NOT_FOUND)
		return -1;
	return error_hint(err, "exec needs a running sandbox; start one with isoctl run or start, and a policy");
}

static int exec_command(struct call *call)
{
	const char *given = call_option(call, "chdir"), *pid_text = call_option(call, "pid");
	_cleanup_free_ char *directory = given ? path_absolute(given) : NULL;
	struct sandbox_command command = {call->program, directory, .launcher_fd = -1};
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_sandbox_ struct sandbox *sandbox = NULL;
	_cleanup_outcome_ struct outcome outcome = {0};
	struct error *err = &call->err;
	uint64_t pid = 0;
	int status;

	if (!call->program[0])
		return call_usage(call, "exec needs a command");
	if (given && (!*given || !directory))
		return call_usage(call, "--chdir needs a directory whose whole path is known");
	if (pid_text && (text_to_number(pid_text, INT_MAX, &pid) < 0 || !pid))
		return call_usage(call, "--pid needs a process id, not \"%s\"", pid_text);
	if (registry_open(&registry, err) < 0 || session_lock(&registry, call->arguments[0], &session, err) < 0 ||
	    require_open(&session, err) < 0 || sandbox_find(&session, (pid_t)pid, &command, &sandbox, err) < 0)
		return -1;
	session_unlock(&session);
	status = sandbox_enter(sandbox, &session, err);
	/* No notes on a command that has run: the log does not tell its refusals from those of the session's own. */
	if (status < 0) {
		outcome_begin(call, &session, sandbox, &outcome);
		outcome_report(&outcome, status);
	}
	return status;
}

const struct command command_exec = {
	.name = "exec",
	.usage = "ID [--chdir DIR] [--pid PID] -- CMD...",
	.summary = "Run one more command in a running sandbox",
	.details = "CMD has the files, processes, network, user, filter and environment of the session's own command,\n"
		   "and ends with that at the latest. The exit status is as for isoctl run.",
	.flags = (const struct flag[]){{"chdir", 0, "DIR", "start here, not where the session's command started"},
				       {"pid", 0, "PID",
					"of several sandboxes on one view, the one that this process made"},
				       {0}},
	.min_arguments = 1,
	.max_arguments = 1,
	.takes_program = true,
	.forwards_exit_status = true,
	.sessions = SESSIONS_OPEN,
	.needs_sandbox = true,
	.run = exec_command,
};
