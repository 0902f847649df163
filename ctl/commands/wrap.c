#include <string.h>

#include "base/alloc.h"
#include "base/path.h"
#include "cli/command.h"
#include "commands/policy-flags.h"
#include "server/mount.h"
#include "wrap/settings.h"

static int check_options(struct call *call)
{
	const char *variable = call_option(call, "session-from");

	if (!call->program[0])
		return call_usage(call, "wrap needs a command");
	if (variable && call_option(call, "session"))
		return call_usage(call, "give --session or --session-from, not both");
	if (variable && (!*variable || strpbrk(variable, "= $")))
		return call_usage(call, "--session-from takes the name of an environment variable");
	return 0;
}

static int set_environment(const struct wrap_settings *settings, struct error *err)
{
	const char *inherited = getenv("PATH");
	_cleanup_free_ char *search_path =
		xasprintf("%s:%s", settings->script_dir, inherited ? inherited : "/usr/local/bin:/usr/bin:/bin");
	_cleanup_free_ char *script = path_join(settings->script_dir, "bwrap");

	if (setenv("PATH", search_path, 1) < 0 || setenv(WRAP_VARIABLE, script, 1) < 0)
		return error_set_errno(err, ERR_OUT_OF_RESOURCES, errno, "cannot set the environment");
	return 0;
}

static int wrap_command(struct call *call)
{
	_cleanup_wrap_settings_ struct wrap_settings settings = {call_option(call, "session"),
								 call_option(call, "session-from")};
	struct error *err = &call->err;

	/* What would fail at each call fails here, where the operator sees it. */
	if (check_options(call) < 0 ||
	    policy_flags_load_with(call, call_option(call, "policy"), NULL, wrap_load_policy, &settings.policy) < 0 ||
	    wrap_settings_complete(&settings, err) < 0 || mount_check_device(err) < 0 ||
	    dirs_make(&settings.dirs, err) < 0 || wrap_settings_save(&settings, err) < 0 ||
	    set_environment(&settings, err) < 0)
		return -1;
	execvp(call->program[0], call->program);
	if (errno != ENOENT && errno != ENOTDIR) {
		error_set_errno(err, ERR_COMMAND_REFUSED, errno, "cannot execute %s", call->program[0]);
		return error_hint(err, "check its permissions");
	}
	error_set(err, ERR_COMMAND_NOT_FOUND, "%s: command not found", call->program[0]);
	return error_hint(err, "check its spelling, and that its directory is on PATH");
}

const struct command command_wrap = {
	.name = "wrap",
	.usage = "[-s ID | --session-from VAR] [-p POLICY] [--profile PROFILE] -- CMD...",
	.summary = "Run a program whose own bubblewrap sandboxes then get a view",
	.details =
		"CMD itself is not confined. It finds a bwrap first on its PATH that takes bubblewrap's command line,\n"
		"and starts the real one on a view. The policy adds its grants to what that line binds, and its\n"
		"carve-outs narrow it. The exit status is CMD's; or 125 when isoview fails, 126 when CMD cannot be\n"
		"executed, and 127 when it does not exist.",
	.flags =
		(const struct flag[]){
			{"session", 's', "ID", "the id of every sandbox; without it, each gets a made-up one"},
			{"session-from", 0, "VAR", "take the id from this variable in the sandbox's environment"},
			POLICY_FLAGS("a policy for every sandbox"),
			{0}},
	.takes_program = true,
	.forwards_exit_status = true,
	.run = wrap_command,
};
