#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "commands/policy-flags.h"
#include "commands/run-nonce.h"
#include "commands/run-notes.h"
#include "commands/run-outcome.h"
#include "pin/pin.h"
#include "sandbox/sandbox.h"
#include "session/last-run.h"
#include "session/private-dir.h"

/* A run that joins an open view, and gives no policy, uses that view's spec. */
static int choose_spec(struct call *call, const struct session *session, const struct loaded_policy *policy,
		       struct spec *ret)
{
	if (!policy_flags_given(call) && session->state == SESSION_OPEN)
		return spec_from_json(session->spec.json, ret);
	return session_make_spec(&session->registry->dirs, session->id, policy, ret, &call->err);
}

/*
 * With no policy, naming a view made by `isoctl open` means joining it. If that view is dead or closed, fail or say so:
 * the command must not silently run under an empty policy instead.
 */
static int check_closed_or_dead_view(struct call *call, const struct session *session)
{
	if (session->state == SESSION_UNKNOWN || session->state == SESSION_OPEN || !session->spec.shared)
		return 0;
	if (session->state == SESSION_DEAD)
		return session_require_open(session, &call->err);
	if (!call_option(call, "quiet"))
		note_view_closed(session->id);
	return 0;
}

/* In `run ID -p POLICY -- CMD`, the syntax of `open` and `start`, ID is parsed as the command. */
static void hint_at_misplaced_id(struct call *call)
{
	for (size_t i = 1; call->err.code == ERR_COMMAND_NOT_FOUND && call->program[0] && call->program[i]; i++)
		if (text_equal(call->program[i], "--"))
			error_hint(&call->err, "options go before the command, and the id after -s: "
					       "isoctl run -s ID -p POLICY -- CMD");
}

static int start_learning(struct call *call, const struct session *session, struct spec *spec)
{
	if (session->state == SESSION_OPEN && !spec_mounts_writable(&session->spec))
		return call_usage(call, "--learn needs a view of its own, and %s is already open read-only",
				  session->id);
	json_object_set_new(spec->json, "learn", json_true());
	spec->learn = true;
	return 0;
}

static int open_launcher(struct call *call, struct store *store, struct launcher **ret, struct strings *argv,
			 struct sandbox_command *command)
{
	if (!call_option(call, "launcher"))
		return 0;
	if (pin_open(store, call_option(call, "launcher"), ret, &call->err) < 0)
		return -1;
	launcher_arguments(*ret, call->program, argv);
	command->argv = argv->items;
	command->launcher_fd = (*ret)->fd;
	command->launcher_path = (*ret)->path;
	return 0;
}

static void remember_run(const struct call *call, const struct session *session, int64_t start_ms, int status)
{
	const char *given = call_option(call, "chdir");
	_cleanup_free_ char *directory = realpath(given ? given : ".", NULL);

	last_run_save(session, &(struct last_run){start_ms, status, call->program[0], directory});
}

static int run_with_notes(struct call *call, struct sandbox *sandbox, struct session *session, struct spec *spec)
{
	int64_t start_ms = clock_wall() / MILLISECOND;
	_cleanup_outcome_ struct outcome outcome = {0};
	int status;

	if (!call_option(call, "quiet"))
		note_missing_grants(call, session->id);
	outcome_begin(call, session, sandbox, &outcome);
	status = sandbox_run(sandbox, session, spec, &call->err);
	outcome_report(&outcome, status);
	if (status >= 0 && session->log_unsaved)
		note_log_unsaved(session->id, session->registry->dirs.state_dir);
	if (status >= 0 && json_object_get(spec->policy, "record") && !call_option(call, "session") &&
	    !call_option(call, "quiet"))
		note_recorded(session->id);
	remember_run(call, session, start_ms, status);
	hint_at_misplaced_id(call);
	return status;
}

/* No later run has a made-up id, so nothing could use its private files again. */
static void remove_private_files(const struct session *session)
{
	_cleanup_error_ struct error err = {0};

	if (private_dir_remove(session->registry->dirs.state_dir, session->id, &err) < 0)
		output_line(stderr, "isoctl: note: %s", err.message);
}

static int run_command(struct call *call)
{
	_cleanup_free_ char *random_id = xasprintf("run-%.12s", digest_random().hex);
	const char *id = call_option(call, "session") ? call_option(call, "session") : random_id;
	struct sandbox_command command = {call->program, call_option(call, "chdir"), .launcher_fd = -1,
					  .after_success = id == random_id ? remove_private_files : NULL,
					  .on_moved = call_option(call, "quiet") ? NULL : note_cwd_not_granted};
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_sandbox_ struct sandbox *sandbox = NULL;
	_cleanup_launcher_ struct launcher *launcher = NULL;
	_cleanup_strings_ struct strings argv = {0};
	_cleanup_spec_ struct spec spec = {0};
	_cleanup_loaded_policy_ struct loaded_policy policy = {0};
	struct error *err = &call->err;
	struct run_nonce nonce = {0};
	int status;

	if (!call->program[0] && !call_option(call, "launcher"))
		return call_usage(call, "run needs a command");
	if (session_id_check(id, err) < 0 || policy_from_flags(call, &policy) < 0 ||
	    registry_open(&registry, err) < 0 || open_launcher(call, registry.store, &launcher, &argv, &command) < 0 ||
	    session_lock(&registry, id, &session, err) < 0)
		return -1;
	store_defer_checkpoint(registry.store);
	if (!policy_flags_given(call) && check_closed_or_dead_view(call, &session) < 0)
		return -1;
	if (choose_spec(call, &session, &policy, &spec) < 0)
		return -1;
	if (session.state == SESSION_OPEN && session_check_joinable(&session, spec.digest, err) < 0)
		return -1;
	if (run_nonce_prepare(call, &session, &spec, launcher, &command, &nonce) < 0)
		return -1;
	if (call_option(call, "learn") && start_learning(call, &session, &spec) < 0)
		return -1;
	/* Use an open view's own spec: its mount points follow from the HOME and PATH it was opened with. */
	if (sandbox_new(session.state == SESSION_OPEN ? &session.spec : &spec, &command, &sandbox, err) < 0)
		return -1;
	status = run_nonce_finish(&nonce, run_with_notes(call, sandbox, &session, &spec));
	/* Only now, because the notes on a failure look at them. */
	if (status != 0 && id == random_id)
		remove_private_files(&session);
	return status;
}

const struct command command_run = {
	.name = "run",
	.usage = "[-s ID] [-p POLICY] [--profile PROFILE] [OPTION...] -- CMD...",
	.summary = "Run a command in a sandbox that has a view as its root",
	.details = "When CMD ends, so does every process that it started. With the id of a session made by isoctl "
		   "open, it\n"
		   "joins that view and leaves it open. The exit status is CMD's; or 125 when isoview fails, 126 when "
		   "CMD\n"
		   "cannot be executed, and 127 when it does not exist.",
	.flags =
		(const struct flag[]){{"session", 's', "ID", "the session's id; without it, one is made up"},
				      {"policy", 'p', "FILE", "the session's policy"},
				      PROFILE_FLAGS,
				      ADDING_FLAGS,
				      {"launcher", 0, "NAME", "run this pinned launcher, with CMD... as its arguments"},
				      {"nonce", 0, "NONCE", "commit this pending generation before CMD starts"},
				      {"target", 0, "T", "with --nonce: your token for this process"},
				      {"learn", 0, NULL, "log refused writes too, where the policy grants none"},
				      {"quiet", 'q', NULL, "add no notes to the command's stderr"},
				      {0}},
	.takes_program = true,
	.forwards_exit_status = true,
	.sessions = SESSIONS_USABLE,
	.run = run_command,
};
