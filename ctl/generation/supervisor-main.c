/*
 * isoview-supervisor: the root of a started session's process tree, and under tmux the pane's process. With
 * PR_SET_CHILD_SUBREAPER it inherits every orphaned descendant. It exits only when it has no child left, so its exit
 * confirms that they are all gone.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/identity.h"
#include "base/message.h"
#include "base/process.h"
#include "base/text.h"
#include "generation/cgroup.h"
#include "generation/generation.h"
#include "generation/start-lock.h"
#include "generation/supervisor-child.h"
#include "server/session-dir.h"

/* Time for the view's server to save its refusals to state.db after the sandbox was killed. */
#define SERVER_GRACE SECOND
#define NEVER INT64_MAX

struct child_state {
	pid_t child; /* 0 once it is reaped */
	int status;
	bool got_sigterm;
};

static bool is_isolated(const struct supervisor_job *job)
{
	return !json_is_null(json_object_get(job->launch.json, "spec"));
}

/* Takes over the environment, umask and working directory of `isoctl start`, but keeps the tmux pane's variables. */
static void adopt_environment(struct launch_request *launch)
{
	static const char *const pane_variables[] = {"TERM", "TMUX", "TMUX_PANE"};

	for (size_t i = 0; json_get_string(launch->json, "target") && i < COUNT_OF(pane_variables); i++)
		if (getenv(pane_variables[i]))
			strings_push(&launch->environment,
				     xasprintf("%s=%s", pane_variables[i], getenv(pane_variables[i])));
	clearenv();
	for (size_t i = 0; i < launch->environment.count; i++)
		putenv(launch->environment.items[i]);
	umask((mode_t)json_get_integer(launch->json, "umask"));
	if (fchdir(launch->directory_fd) < 0 && chdir("/") < 0)
		_exit(EXIT_FAILURE);
	close_fd(&launch->directory_fd);
}

static _Noreturn void become_child(struct supervisor_job *job)
{
	/* A process group of its own, so that neither Ctrl-C nor kill(0, ...) reaches the supervisor. */
	setpgid(0, 0);
	tcsetpgrp(0, getpid());
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != job->supervisor)
		_exit(EXIT_FAILURE);
	_exit(supervisor_child_main(job));
}

/* Returns whether a child is left. */
static bool reap(struct child_state *state)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
		if (pid != state->child)
			continue;
		if (!WIFSTOPPED(status))
			*state = (struct child_state){0, process_status(status), state->got_sigterm};
		/* Undo Ctrl-Z: there is no shell with job control to resume the command. */
		else if (WSTOPSIG(status) == SIGTSTP)
			kill(-pid, SIGCONT);
	}
	return pid == 0;
}

/* The caller has blocked all signals. Returns the number of the next one, or -1 at the deadline. */
static int await_signal(int64_t deadline)
{
	int64_t left = deadline - clock_now();
	struct timespec timeout = clock_timespec(left < 0 ? 0 : left);
	sigset_t all;

	sigfillset(&all);
	return sigtimedwait(&all, NULL, deadline == NEVER ? NULL : &timeout);
}

static void watch_child(struct child_state *state)
{
	for (int64_t deadline = NEVER; reap(state) && state->child && clock_now() < deadline;) {
		int number = await_signal(deadline);

		if (number == SIGINT || number == SIGQUIT || number == SIGUSR1 || number == SIGUSR2)
			kill(state->child, number);
		if (number != SIGTERM && number != SIGHUP)
			continue;
		kill(state->child, number);
		kill(state->child, SIGCONT);
		state->got_sigterm |= number == SIGTERM;
		if (deadline == NEVER)
			deadline = clock_now() + STOP_GRACE;
	}
}

/* A child's pid cannot be reused until this process reaps it. */
static void kill_child(pid_t pid, _unused_ const char *identity, _unused_ void *data)
{
	kill(pid, SIGKILL);
}

static void kill_descendants(const struct supervisor_job *job, struct child_state *state)
{
	int64_t kill_after = clock_now() + (is_isolated(job) ? SERVER_GRACE : 0);

	if (state->child)
		kill(state->child, SIGKILL);
	if (job->cgroup)
		cgroup_kill(job->cgroup);
	while (reap(state)) {
		/* Orphans of the children killed here are reparented to us, and killed in the next round. */
		if (clock_now() >= kill_after)
			identity_each_child(getpid(), kill_child, NULL);
		await_signal(clock_now() + 20 * MILLISECOND);
	}
	if (job->cgroup)
		cgroup_remove(job->cgroup);
}

/* Best effort: only `gen list` depends on it. A start that failed before its commit leaves its record pending. */
static void record_exit(const struct supervisor_job *job, int status)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_error_ struct error ignored = {0};
	_cleanup_json_ json_t *latest = NULL;
	const char *state_dir = json_get_string(job->launch.json, "state_dir");

	/* Not registry_open(), which would recreate a deleted state directory. */
	if (store_open(state_dir, &registry.store, &ignored) == 0 &&
	    store_latest_generation(registry.store, job->id, &latest, &ignored) == 0 &&
	    generation_state(latest) == RECORD_COMMITTED)
		generation_end(registry.store, job->id, json_get_string(job->launch.json, "nonce"), "exited", status,
			       &ignored);
}

static int supervise(struct supervisor_job *job)
{
	struct child_state state = {0};

	adopt_environment(&job->launch);
	job->cgroup = is_isolated(job) ? NULL : cgroup_make();
	state.child = fork();
	if (state.child == 0)
		become_child(job);
	if (state.child < 0)
		state = (struct child_state){.status = EXIT_FAILURE};
	close_fd(&job->socket_fd);
	close_fd(&job->launch.launcher_fd);
	watch_child(&state);
	kill_descendants(job, &state);
	/* After SIGTERM, leave it to the sender to record the reason ("stopped" or "replaced"). */
	if (!state.got_sigterm)
		record_exit(job, state.status);
	return state.status;
}

static int receive_launch_request(const char *runtime_dir, struct supervisor_job *job)
{
	_cleanup_free_ char *name = start_lock_name(job->id);
	int r = supervisor_lock_acquire(runtime_dir, job->id);

	if (r == 0)
		r = job->socket_fd = session_dir_connect(runtime_dir, name);
	if (r >= 0)
		r = negative_errno(fcntl(job->socket_fd, F_SETFL, 0));
	return r < 0 ? r : launch_request_receive(job->socket_fd, &job->launch);
}

int main(int argc, char **argv)
{
	static struct supervisor_job job;
	sigset_t all;
	int r;

	alloc_init(NULL);
	job.id = argv[argc - 1];
	job.supervisor = getpid();
	r = argc == 3 ? receive_launch_request(argv[1], &job) : -EINVAL;
	if (r >= 0)
		r = negative_errno(prctl(PR_SET_CHILD_SUBREAPER, 1));
	if (r < 0) {
		fprintf(stderr, "isoview-supervisor: got no order from isoctl start: %s\n", strerror(-r));
		return EXIT_FAILURE;
	}
	process_reset_signals();
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	return supervise(&job);
}
