/*
 * isoview-supervisor: the root of a started session, and the process of its pane. As a subreaper it inherits every
 * descendant that tries to get away, and it exits only when it has no child left, so its end confirms theirs.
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
#include "generation/supervised.h"
#include "server/session-dir.h"

/* The server of a sandbox that was killed still has its log to save. */
#define SERVER_GRACE SECOND
#define NEVER INT64_MAX

struct watch {
	pid_t child; /* 0 once it is reaped */
	int status;
	bool told_to_end;
};

static bool is_isolated(const struct supervised *job)
{
	return !json_is_null(json_object_get(job->order.json, "spec"));
}

/* Becomes what isoctl start was, except for what describes the pane. */
static void adopt_surroundings(struct order *order)
{
	static const char *const of_pane[] = {"TERM", "TMUX", "TMUX_PANE"};

	for (size_t i = 0; json_get_string(order->json, "target") && i < COUNT_OF(of_pane); i++)
		if (getenv(of_pane[i]))
			strings_push(&order->environment, xasprintf("%s=%s", of_pane[i], getenv(of_pane[i])));
	clearenv();
	for (size_t i = 0; i < order->environment.count; i++)
		putenv(order->environment.items[i]);
	umask((mode_t)json_get_integer(order->json, "umask"));
	if (fchdir(order->directory_fd) < 0 && chdir("/") < 0)
		_exit(EXIT_FAILURE);
	close_fd(&order->directory_fd);
}

static _Noreturn void become_child(struct supervised *job)
{
	/* In a group of its own, so that neither Ctrl-C nor kill(0) reaches the supervisor. */
	setpgid(0, 0);
	tcsetpgrp(0, getpid());
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != job->supervisor)
		_exit(EXIT_FAILURE);
	_exit(supervised_main(job));
}

/* Returns whether a child is left. */
static bool reap(struct watch *watch)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
		if (pid != watch->child)
			continue;
		if (!WIFSTOPPED(status))
			*watch = (struct watch){0, process_status(status), watch->told_to_end};
		/* After Ctrl-Z there is no shell that could bring it back. */
		else if (WSTOPSIG(status) == SIGTSTP)
			kill(-pid, SIGCONT);
	}
	return pid == 0;
}

/* Every signal is blocked. Returns its number, or -1 at the deadline. */
static int await_signal(int64_t deadline)
{
	int64_t left = deadline - clock_now();
	struct timespec timeout = clock_timespec(left < 0 ? 0 : left);
	sigset_t all;

	sigfillset(&all);
	return sigtimedwait(&all, NULL, deadline == NEVER ? NULL : &timeout);
}

static void watch_child(struct watch *watch)
{
	for (int64_t deadline = NEVER; reap(watch) && watch->child && clock_now() < deadline;) {
		int number = await_signal(deadline);

		if (number == SIGINT || number == SIGQUIT || number == SIGUSR1 || number == SIGUSR2)
			kill(watch->child, number);
		if (number != SIGTERM && number != SIGHUP)
			continue;
		kill(watch->child, number);
		kill(watch->child, SIGCONT);
		watch->told_to_end |= number == SIGTERM;
		if (deadline == NEVER)
			deadline = clock_now() + STOP_GRACE;
	}
}

/* A child's pid cannot be reused until this process reaps it. */
static void kill_child(pid_t pid, _unused_ const char *identity, _unused_ void *data)
{
	kill(pid, SIGKILL);
}

static void end_descendants(const struct supervised *job, struct watch *watch)
{
	int64_t patience = clock_now() + (is_isolated(job) ? SERVER_GRACE : 0);

	if (watch->child)
		kill(watch->child, SIGKILL);
	if (job->cgroup)
		cgroup_kill(job->cgroup);
	while (reap(watch)) {
		/* The children of those that are killed here are the next round's. */
		if (clock_now() >= patience)
			identity_each_child(getpid(), kill_child, NULL);
		await_signal(clock_now() + 20 * MILLISECOND);
	}
	if (job->cgroup)
		cgroup_remove(job->cgroup);
}

/* Only for the history. A start that failed before its commit leaves its record pending. */
static void record_exit(const struct supervised *job, int status)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_error_ struct error ignored = {0};
	_cleanup_json_ json_t *latest = NULL;
	const char *state_dir = json_get_string(job->order.json, "state_dir");

	/* Not registry_open(), which would make again a state directory that has been deleted. */
	if (store_open(state_dir, &registry.store, &ignored) == 0 &&
	    store_latest_generation(registry.store, job->id, &latest, &ignored) == 0 &&
	    generation_state(latest) == RECORD_COMMITTED)
		generation_end(registry.store, job->id, json_get_string(job->order.json, "nonce"), "exited", status,
			       &ignored);
}

static int supervise(struct supervised *job)
{
	struct watch watch = {0};

	adopt_surroundings(&job->order);
	job->cgroup = is_isolated(job) ? NULL : cgroup_make();
	watch.child = fork();
	if (watch.child == 0)
		become_child(job);
	if (watch.child < 0)
		watch = (struct watch){.status = EXIT_FAILURE};
	close_fd(&job->socket_fd);
	close_fd(&job->order.launcher_fd);
	watch_child(&watch);
	end_descendants(job, &watch);
	/* Whoever told it to knows better why it ended. */
	if (!watch.told_to_end)
		record_exit(job, watch.status);
	return watch.status;
}

static int fetch_order(const char *runtime_dir, struct supervised *job)
{
	_cleanup_free_ char *name = order_lock_name(job->id);
	int r = order_claim_name(runtime_dir, job->id);

	if (r == 0)
		r = job->socket_fd = runtime_connect(runtime_dir, name);
	if (r >= 0)
		r = negative_errno(fcntl(job->socket_fd, F_SETFL, 0));
	return r < 0 ? r : order_receive(job->socket_fd, &job->order);
}

int main(int argc, char **argv)
{
	static struct supervised job;
	sigset_t all;
	int r;

	alloc_init(NULL);
	job.id = argv[argc - 1];
	job.supervisor = getpid();
	r = argc == 3 ? fetch_order(argv[1], &job) : -EINVAL;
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
