#include "generation/start.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/output.h"
#include "commands/want-flags.h"
#include "diagnose/attempt.h"

static int start_session(struct call *call)
{
	const char *backend = call_option(call, "backend");
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_desired_process_ struct desired_process want = {0};
	_cleanup_json_ json_t *report = NULL;
	const char *given = call_option(call, "chdir");
	_cleanup_free_ char *directory = given ? path_absolute(given) : NULL;
	struct start_request request = {&want,           call->program,     text_equal(backend, "tmux"),
					attempt_program, attempt_directory, directory};

	if (backend && !request.in_tmux && !text_equal(backend, "process"))
		return call_usage(call, "--backend is process or tmux, not \"%s\"", backend);
	if (!call->program[0] && !call_option(call, "launcher"))
		return call_usage(call, "start needs a command");
	if (given && (!*given || !directory || !text_is_utf8(directory)))
		return call_usage(call, "--chdir needs a directory whose whole path is known and is UTF-8");
	if (want_from_flags(call, &registry, &want) < 0 || session_start(&registry, &request, &report, &call->err) < 0)
		return -1;
	if (call->json)
		return output_json(TAKE(report));
	output_line(stdout, "%s %s: generation %lld, pid %lld", json_get_string(report, "result"), want.id,
		    generation_number(report), json_get_integer(report, "pid"));
	return 0;
}

const struct command command_start = {
	.name = "start",
	.usage = "ID " WANT_USAGE " [--backend process|tmux] [OPTION...] -- CMD...",
	.summary = "Keep a command running, reattaching only if its isolation is proved",
	.details =
		"If the session's process runs and was started as it is asked for now, it is left alone. Any other is\n"
		"replaced. When isoview cannot tell whether one runs, it changes nothing and exits with 75.\n"
		"With --launcher, CMD... is only the launcher's arguments.",
	.flags = (const struct flag[]){WANT_FLAGS,
				       ADDING_FLAGS,
				       {"backend", 0, "process|tmux",
					"where it runs; the default is process, with a log file"},
				       REPLACE_FLAG,
				       {0}},
	.min_arguments = 1,
	.max_arguments = 1,
	.takes_program = true,
	.run = start_session,
};
