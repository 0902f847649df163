#include "sandbox/setup.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/message.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "pin/launcher-exec.h"
#include "sandbox/bwrap-find.h"
#include "sandbox/bwrap-version.h"
#include "sandbox/environment.h"
#include "sandbox/init-protocol.h"
#include "sandbox/layout.h"
#include "server/mount.h"
#include "server/session-dir.h"

#define TRIAL_LIMIT (20 * SECOND)

/* Made by base/make-filter.c. */
static const unsigned char filter[] = {
#include "sandbox-filter.inc"
};

int sandbox_new(const struct spec *spec, const struct sandbox_command *command, struct sandbox **ret, struct error *err)
{
	_cleanup_sandbox_ struct sandbox *sandbox = xcalloc(1, sizeof(*sandbox));
	_cleanup_free_ char *init = NULL;

	*sandbox = (struct sandbox){command, .bwrap = bwrap_find(), .init_fd = -1, .output_fd = -1, .socket_fd = -1};
	if (session_check_spec(spec, &sandbox->rules, err) < 0 || layout_check(sandbox->rules, err) < 0)
		return -1;
	if (!sandbox->bwrap)
		return error_set(err, ERR_BWRAP_UNAVAILABLE, "bubblewrap (bwrap) is not on PATH");
	if (mount_check_device(err) < 0 || !(init = process_find_own("isoview-init", err)))
		return -1;
	sandbox->init_fd = open(init, O_PATH | O_CLOEXEC);
	sandbox->output_fd = memfd_create("isoview-output", MFD_CLOEXEC);
	if (sandbox->init_fd < 0 || sandbox->output_fd < 0)
		return error_set_errno(err, ERR_OUT_OF_RESOURCES, errno, "cannot prepare the sandbox");
	*ret = TAKE(sandbox);
	return 0;
}

const struct rules *sandbox_rules(const struct sandbox *sandbox)
{
	return sandbox->rules;
}

const struct layout *sandbox_layout(const struct sandbox *sandbox)
{
	return &sandbox->layout;
}

void sandbox_freep(struct sandbox **sandbox)
{
	if (!*sandbox)
		return;
	layout_clear(&(*sandbox)->layout);
	rules_free((*sandbox)->rules);
	close_fd(&(*sandbox)->init_fd);
	close_fd(&(*sandbox)->output_fd);
	close_fd(&(*sandbox)->socket_fd);
	free((*sandbox)->bwrap);
	free(TAKE(*sandbox));
}

static char *choose_directory(struct sandbox *sandbox)
{
	const struct sandbox_command *command = sandbox->command;
	_cleanup_free_ char *path = path_absolute(command->directory ? command->directory : "");
	struct decision decision;

	if (command->directory)
		return path ? TAKE(path) : xstrdup(command->directory);
	decide_path(sandbox->rules->tree, path ? path : "/proc", &decision);
	if (decision_may_read(&decision) || (rule_is_native(decision.rule)))
		return TAKE(path);
	sandbox->moved = !text_equal(path, "/tmp");
	if (command->on_moved && sandbox->moved)
		command->on_moved(path ? path : ".");
	return xstrdup("/tmp");
}

static int blame_bwrap(const struct sandbox *sandbox, const char *output, struct error *err)
{
	int length = (int)strcspn(output, "\n");

	if (bwrap_check_version(sandbox->bwrap, sandbox->layout.tmpfs_size ? BWRAP_MINIMUM_FOR_SIZE : BWRAP_MINIMUM,
				err) < 0)
		return -1;
	return error_set(err,
			 memmem(output, (size_t)length, "namespace", strlen("namespace")) ? ERR_USERNS_UNAVAILABLE
											  : ERR_SANDBOX_FAILED,
			 "the sandbox could not be set up: %.*s%s", length, output,
			 length ? "" : "bubblewrap ended without a word");
}

int sandbox_try(const struct sandbox *sandbox, struct error *err)
{
	_cleanup_strings_ struct strings argv = {0};
	_cleanup_buffer_ struct buffer output = {0};

	strings_add(&argv, sandbox->bwrap);
	layout_isolate_bwrap(&sandbox->rules->spec, &argv);
	strings_add(&argv, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--chdir", "/", "--", "/bin/sh",
		    "-c", ":");
	return process_capture(argv.items, -1, TRIAL_LIMIT, &output) == 0
		       ? 0
		       : blame_bwrap(sandbox, buffer_text(&output), err);
}

static int build_arguments(struct sandbox *sandbox, const struct spec *spec, const char *view, struct strings *argv,
			   struct error *err)
{
	const struct sandbox_command *command = sandbox->command;
	const char *owner = json_get_string(spec->policy, "owner");

	if (layout_plan(sandbox->rules, view, &sandbox->layout, err) < 0)
		return -1;
	strings_add(argv, sandbox->bwrap);
	layout_isolate_bwrap(spec, argv);
	/* For isoview-init to finish /proc. It drops every capability before it starts the command. */
	if (geteuid() == 0)
		strings_add(argv, "--cap-add", "CAP_SYS_ADMIN");
	strings_add(argv, "--as-pid-1", "--die-with-parent", "--seccomp");
	strings_push(argv, xasprintf("%d", INIT_FD_FILTER));
	layout_to_bwrap(&sandbox->layout, view, argv);
	strings_add(argv, "--chdir", "/", "--", file_fd_path(INIT_FD_PROGRAM).text, owner ? owner : "-");
	strings_push(argv, choose_directory(sandbox));
	strings_push(argv, xasprintf("%c%c%c", command->directory ? '-' : INIT_FLAG_FALL_BACK,
				     sandbox->job.terminal_fd >= 0 ? '-' : INIT_FLAG_DETACH,
				     command->launcher_fd < 0 ? '-' : INIT_FLAG_LAUNCHER));
	strings_add_all(argv, (const char *const *)command->argv);
	return 0;
}

/*
 * Passes the environment in a file: in bubblewrap's own, LD_PRELOAD would act outside the sandbox, and ps shows
 * arguments.
 */
static int environment_file(const struct sandbox *sandbox, const struct spec *spec)
{
	_cleanup_strings_ struct strings variables = {0};
	_cleanup_buffer_ struct buffer text = {0};

	environment_build(spec->policy, spec->session, &variables);
	if (sandbox->command->launcher_path)
		strings_push(&variables, xasprintf(LAUNCHER_PATH_VARIABLE "=%s", sandbox->command->launcher_path));
	for (size_t i = 0; i < variables.count; i++)
		buffer_append(&text, variables.items[i], strlen(variables.items[i]) + 1);
	return file_from_memory("isoview-environment", text.data, text.length);
}

static int exec_bwrap(const struct sandbox *sandbox, const struct spec *spec, char **argv, int socket_fd,
		      struct error *err)
{
	int fds[] = {socket_fd,
		     sandbox->init_fd,
		     environment_file(sandbox, spec),
		     fcntl(2, F_DUPFD_CLOEXEC, 3),
		     file_from_memory("isoview-filter", filter, sizeof(filter)),
		     sandbox->command->launcher_fd};
	int r = negative_errno(dup2(sandbox->output_fd, 2));

	if (r >= 0)
		r = process_arrange_fds(fds, (int)COUNT_OF(fds) - (sandbox->command->launcher_fd < 0));
	if (r < 0)
		return error_set_errno(err, ERR_OUT_OF_RESOURCES, r, "cannot pass the sandbox its descriptors");
	execve(argv[0], argv, (char *[]){NULL});
	return error_set_errno(err, ERR_BWRAP_UNAVAILABLE, errno, "cannot run %s", argv[0]);
}

/* The signals that isoctl passes on stay blocked from here to the command, so that Ctrl-C does not kill bubblewrap. */
static _Noreturn void become_sandbox(const struct sandbox *sandbox, const struct spec *spec, char **argv,
				     const char *view, int server_fd, int socket_fd)
{
	struct buffer text = {0};
	struct error err = {0};
	int fuse_fd = server_fd < 0 ? 0 : mount_privately(spec, view, &err);
	int output_fd = fcntl(sandbox->output_fd, F_DUPFD_CLOEXEC, 32);

	if (fuse_fd >= 0 && server_fd >= 0 && message_send_fd(server_fd, fuse_fd) < 0)
		error_set(&err, ERR_SERVER_FAILED, "isoviewd did not start");
	if (!err.code)
		exec_bwrap(sandbox, spec, argv, socket_fd, &err);
	json_print(&text, error_to_json(&err), JSON_COMPACT);
	file_write(output_fd < 0 ? sandbox->output_fd : output_fd, text.data, text.length);
	_exit(EXIT_FAILURE);
}

int sandbox_spawn(struct sandbox *sandbox, const struct spec *spec, const char *view, int server_fd, struct error *err)
{
	_cleanup_strings_ struct strings argv = {0};
	int pair[2], r;

	if (build_arguments(sandbox, spec, view, &argv, err) < 0)
		return -1;
	r = message_pair(pair);
	if (r < 0)
		return error_set_errno(err, ERR_OUT_OF_RESOURCES, r, "cannot make a socket");
	sandbox->socket_fd = pair[0];
	r = negative_errno(setsockopt(pair[0], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)));
	if (r == 0)
		r = negative_errno(fork());
	if (r == 0)
		become_sandbox(sandbox, spec, argv.items, view, server_fd, pair[1]);
	close(pair[1]);
	if (r < 0)
		return error_set_errno(err, ERR_OUT_OF_RESOURCES, r, "cannot start the sandbox");
	sandbox->pid = r;
	return 0;
}

int sandbox_listen(struct sandbox *sandbox, const struct session *session, struct error *err)
{
	_cleanup_close_ int fd = -1;
	int r;

	snprintf(sandbox->socket_name, sizeof(sandbox->socket_name), SANDBOX_SOCKET_PREFIX "%.16s",
		 digest_random().hex);
	fd = session_dir_listen_at(session->runtime_dir, session->id, sandbox->socket_name, err);
	if (fd < 0)
		return -1;
	r = message_send_fd(sandbox->socket_fd, fd);
	/* If bubblewrap has ended, the caller finds out why. */
	if (r < 0 && r != -EPIPE && r != -ECONNRESET)
		return error_set_errno(err, ERR_OUT_OF_RESOURCES, r, "cannot pass the sandbox its socket");
	return 0;
}

int sandbox_explain_failure(const struct sandbox *sandbox, struct error *err)
{
	_cleanup_buffer_ struct buffer output = {0};
	_cleanup_json_ json_t *own = NULL;

	if (lseek(sandbox->output_fd, 0, SEEK_SET) == 0)
		file_read(sandbox->output_fd, 65536, &output);
	own = json_loads(buffer_text(&output), 0, NULL);
	if (own)
		return error_from_json(err, own);
	return blame_bwrap(sandbox, buffer_text(&output), err);
}
