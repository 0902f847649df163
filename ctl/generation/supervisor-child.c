#include "generation/supervisor-child.h"

#include <stdio.h>

#include "base/message.h"
#include "base/process.h"
#include "base/text.h"
#include "generation/cgroup.h"
#include "generation/generation.h"
#include "pin/launcher-exec.h"
#include "sandbox/sandbox.h"

#define EXIT_ISOVIEW_FAILURE 125

struct hooks {
	struct supervisor_job *job;
	struct session *session;
	const char *digest;
};

static int commit(void *data, pid_t pid, struct error *err)
{
	const struct hooks *hooks = data;
	const json_t *launch = hooks->job->launch.json;
	struct commit_request request = {json_get_string(launch, "nonce"),
					 hooks->digest,
					 json_get_string(launch, "target"),
					 .cgroup = hooks->job->cgroup,
					 .launcher = json_get_string(launch, "launcher"),
					 .launcher_digest = json_get_string(launch, "launcher_digest")};

	return generation_commit_process(hooks->session, request, pid, hooks->job->supervisor, err);
}

static void report_started(void *data)
{
	close_fd(&((struct hooks *)data)->job->socket_fd);
}

static int run_isolated(struct supervisor_job *job, struct spec *spec, struct error *err)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_sandbox_ struct sandbox *sandbox = NULL;
	struct hooks hooks = {job, &session, spec->digest};
	struct sandbox_command command = {job->launch.argv.items,
					  json_get_string(job->launch.json, "directory"),
					  .launcher_fd = job->launch.launcher_fd,
					  .launcher_path =
						  job->launch.launcher_fd < 0 ? NULL : job->launch.argv.items[0],
					  .before_start = commit,
					  .after_start = report_started,
					  .data = &hooks};

	if (registry_open(&registry, err) < 0 || session_lock(&registry, job->id, &session, err) < 0 ||
	    sandbox_new(session.state == SESSION_OPEN ? &session.spec : spec, &command, &sandbox, err) < 0)
		return -1;
	return sandbox_run(sandbox, &session, spec, err);
}

static int commit_unisolated(struct supervisor_job *job, struct error *err)
{
	_cleanup_registry_ struct registry registry = {0};
	struct session session = {&registry, job->id};

	if (job->cgroup && cgroup_enter(job->cgroup) < 0)
		free(TAKE(job->cgroup));
	return registry_open(&registry, err) < 0 ? -1 : commit(&(struct hooks){job, &session}, getpid(), err);
}

static int run_unisolated(struct supervisor_job *job, struct error *err)
{
	char **argv = job->launch.argv.items;
	const char *directory = json_get_string(job->launch.json, "directory");
	int launcher_fd = job->launch.launcher_fd;

	if (directory && (chdir(directory) < 0 || setenv("PWD", directory, 1) < 0))
		return error_set_errno(err, ERR_PATH_MISSING, errno, "cannot start in %s", directory);
	if (commit_unisolated(job, err) < 0)
		return -1;
	if (launcher_fd < 0)
		execvp(argv[0], argv);
	else if (setenv(LAUNCHER_PATH_VARIABLE, argv[0], 1) == 0)
		launcher_exec(launcher_fd, argv);
	error_set_errno(err, errno == ENOENT && launcher_fd < 0 ? ERR_COMMAND_NOT_FOUND : ERR_COMMAND_REFUSED, errno,
			"cannot execute %s", argv[0]);
	return error_hint(err, "check the program, its mode and its interpreter");
}

int supervisor_child_main(struct supervisor_job *job)
{
	json_t *spec_json = json_object_get(job->launch.json, "spec");
	_cleanup_error_ struct error err = {0};
	_cleanup_spec_ struct spec spec = {0};
	int r;

	process_reset_signals();
	/* Fail closed: only an explicit null "spec" runs without isolation, and a missing one is an error. */
	if (json_is_null(spec_json))
		r = run_unisolated(job, &err);
	else if (spec_from_json(spec_json, &spec) < 0)
		r = error_set(&err, ERR_INSTALL_INCOMPLETE, "isoctl and its supervisor are of different versions");
	else
		r = run_isolated(job, &spec, &err);
	if (r >= 0)
		return r;
	if (message_send_error(job->socket_fd, &err) < 0) {
		_cleanup_free_ char *message = text_printable(err.message);

		fprintf(stderr, "isoctl: %s: %s\n", error_name(err.code), message);
	}
	return error_status(err.code) > EXIT_ISOVIEW_FAILURE ? error_status(err.code) : EXIT_ISOVIEW_FAILURE;
}
