#include "server/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/message.h"
#include "base/process.h"
#include "base/threads.h"
#include "channel/channel.h"
#include "record/recorder.h"
#include "server/private-remove.h"
#include "server/pump.h"
#include "server/report.h"
#include "server/session-dir.h"
#include "server/setup.h"
#include "server/worker.h"

/* A view is given up after this many workers in a row that served nothing, or this many crashes in a minute. */
#define IDLE_DEATH_LIMIT 100
#define CRASH_LIMIT 20
#define FINISH_LIMIT (2 * SECOND)
/* How often to look for what a host call holds up, while the worker may be in one. */
#define CHECK_INTERVAL_MS 20

struct keeper {
	struct shared *shared;
	struct spec spec; /* only for its id and directories, which never change */
	int signal_fd;
	pid_t worker;
	int64_t worker_started, first_crash;
	uint64_t requests_before, requests_checked;
	unsigned idle_deaths, crashes;
};

enum outcome {
	RUNNING,
	CLOSED,
	DEAD
};

static int start_worker(struct keeper *keeper)
{
	struct shared *shared = keeper->shared;

	keeper->worker_started = clock_now();
	keeper->requests_before = shared->requests;
	/* A fork that shares the descriptor table: what the worker opens stays open, and locked, when it dies. */
	keeper->worker = negative_errno(syscall(SYS_clone, CLONE_FILES | SIGCHLD, NULL, NULL, NULL, NULL));
	if (keeper->worker == 0)
		_exit(worker_main(shared));
	return keeper->worker;
}

static bool keeps_crashing(struct keeper *keeper, int status)
{
	int64_t now = clock_now();
	bool served = keeper->shared->requests != keeper->requests_before || now - keeper->worker_started > SECOND;

	keeper->idle_deaths = served ? 0 : keeper->idle_deaths + 1;
	if (now - keeper->first_crash > 60 * SECOND) {
		keeper->first_crash = now;
		keeper->crashes = 0;
	}
	keeper->crashes += status != 128 + SIGKILL;
	return keeper->idle_deaths >= IDLE_DEATH_LIMIT || keeper->crashes >= CRASH_LIMIT;
}

/* Returns the worker's status if it has ended, or else -1. Any other child is an earlier worker. */
static int reap(struct keeper *keeper)
{
	int found = -1, status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid == keeper->worker)
			found = process_status(status);
		else if (keeper->shared->lingering)
			keeper->shared->lingering--;
	}
	return found;
}

/* Whether the worker is dead but for threads in host calls, which could keep it from being reaped for good. */
static bool abandon_if_lingering(struct keeper *keeper)
{
	if (!process_lingers(keeper->worker))
		return false;
	keeper->shared->lingering++;
	channel_doubt_creates(keeper->shared);
	return true;
}

static enum outcome replace_worker(struct keeper *keeper, int status)
{
	keeper->worker = 0;
	shared_sweep(keeper->shared);
	if (status == WORKER_UNMOUNTED)
		return CLOSED;
	if (keeps_crashing(keeper, status))
		return DEAD;
	keeper->shared->restarts++;
	return start_worker(keeper) < 0 ? DEAD : RUNNING;
}

static enum outcome check_host_calls(struct keeper *keeper)
{
	struct pollfd connection = {keeper->shared->fuse_fd};
	bool served = keeper->shared->requests != keeper->requests_checked;

	keeper->requests_checked = keeper->shared->requests;
	pump_check(keeper->shared);
	if (served || !abandon_if_lingering(keeper))
		return RUNNING;
	/* Its status cannot be had yet. POLLERR means that the view is unmounted. */
	return replace_worker(keeper, poll(&connection, 1, 0) > 0 ? WORKER_UNMOUNTED : 128 + SIGKILL);
}

static void end_worker(struct keeper *keeper)
{
	const struct timespec interval = clock_timespec(CHECK_INTERVAL_MS * MILLISECOND);
	sigset_t child;

	if (keeper->worker <= 0)
		return;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	/* SIGKILL is safe: a worker may die at any moment. */
	kill(keeper->worker, SIGKILL);
	while (reap(keeper) < 0)
		if (sigtimedwait(&child, NULL, &interval) < 0 && abandon_if_lingering(keeper))
			break;
	keeper->worker = 0;
	shared_sweep(keeper->shared);
}

/* A worker that is killed in a system call can leave its outcome unknown, so it may first finish its request. */
static void let_worker_finish(const struct keeper *keeper)
{
	_cleanup_close_ int pid_fd = process_open(keeper->worker);

	if (pid_fd >= 0 && process_signal(pid_fd, SIGUSR1) == 0)
		clock_wait_readable(pid_fd, clock_now() + FINISH_LIMIT);
}

/* An exec waits for every other thread, and the pump may be waiting for the worker; so the pump stops first. */
static enum outcome hand_over(struct keeper *keeper)
{
	struct shared *shared = keeper->shared;

	if (!pump_stop(shared))
		return RUNNING;
	let_worker_finish(keeper);
	end_worker(keeper);
	shared->restarts++;
	shared->descriptors[keeper->signal_fd].kind = DESCRIPTOR_FREE;
	setup_hand_over(shared);
	shared_keep(shared, keeper->signal_fd);
	return start_worker(keeper) < 0 || !pump_start(shared) ? DEAD : RUNNING;
}

static enum outcome take_signal(struct keeper *keeper)
{
	struct signalfd_siginfo signal_info;
	int status;

	if (read(keeper->signal_fd, &signal_info, sizeof(signal_info)) < 0 || signal_info.ssi_signo == SIGTERM)
		return CLOSED;
	if (signal_info.ssi_signo != SIGCHLD)
		return hand_over(keeper);
	status = reap(keeper);
	return status < 0 ? RUNNING : replace_worker(keeper, status);
}

static enum outcome supervise_worker(struct keeper *keeper)
{
	struct shared *shared = keeper->shared;
	struct pollfd fds[] = {
		{keeper->signal_fd, POLLIN}, {shared->lifeline_fd, POLLRDHUP}, {shared->keeper_wake_fd, POLLIN}};
	enum outcome outcome = RUNNING;

	while (outcome == RUNNING) {
		eventfd_t count;

		if (poll(fds, COUNT_OF(fds),
			 shared->host_calls_possible || shared->lingering ? CHECK_INTERVAL_MS : -1) < 0)
			continue;
		if (fds[1].revents)
			return CLOSED;
		if (fds[0].revents)
			outcome = take_signal(keeper);
		else if (!fds[2].revents || eventfd_read(shared->keeper_wake_fd, &count) < 0)
			outcome = check_host_calls(keeper);
	}
	return outcome;
}

/*
 * The last close of an inotify descriptor sleeps for several milliseconds, and `run` waits for this process. Left in
 * flight on a socket that nothing but itself refers to, it is closed by the kernel's collector instead.
 */
static void close_inotify_lazily(struct shared *shared)
{
	int pair[2];

	if (shared->inotify_fd < 0 || message_pair(pair) < 0)
		return;
	message_send_fd(pair[0], shared->inotify_fd);
	message_send_fd(pair[0], pair[1]);
	shared_close(shared, &shared->inotify_fd);
	close(pair[1]);
	close(pair[0]);
}

/*
 * For a view that ends while a host call hangs. The last process that has the descriptor table closes its files, which
 * may hang too, and `close` waits for this one; so a child takes that over. What others wait for is closed first.
 */
static void leave_descriptors(const struct shared *shared)
{
	int self = process_open(getpid());

	/* Replaced, so that the pump cannot write to another file of that number. */
	dup3(shared->keeper_wake_fd, shared->fuse_fd, O_CLOEXEC);
	if (self < 0 || syscall(SYS_clone, CLONE_FILES | SIGCHLD, NULL, NULL, NULL, NULL) != 0)
		return;
	for (int fd = 0; fd < shared->descriptor_count; fd++)
		if (shared->descriptors[fd].kind == DESCRIPTOR_LOCK || shared->descriptors[fd].kind == DESCRIPTOR_GUARD)
			dup3(shared->keeper_wake_fd, fd, O_CLOEXEC);
	poll(&(struct pollfd){self, POLLIN}, 1, -1);
	_exit(EXIT_SUCCESS);
}

static void remove_directories(const struct spec *spec)
{
	_cleanup_error_ struct error ignored = {0};
	_cleanup_close_ int lock_fd = session_dir_lock(spec->runtime_dir, spec->view_name, &ignored);

	if (lock_fd < 0 || session_dir_is_served(spec->runtime_dir, spec->view_name))
		return;
	if (spec->wrap)
		private_dir_remove(spec->state_dir, spec->view_name, &ignored);
	session_dir_clean(spec->runtime_dir, spec->view_name, &ignored);
	session_dir_unlock(lock_fd, spec->runtime_dir, spec->view_name);
	/* Callers of bubblewrap kill it at any time, and no later call has a made-up id again. */
	if (spec->wrap)
		session_dir_sweep(spec->runtime_dir);
}

/* A dead view keeps its mount and its record, so that it fails closed and `status` can say what happened. */
static int finish(struct keeper *keeper, enum outcome outcome)
{
	struct shared *shared = keeper->shared;
	_cleanup_error_ struct error err = {0};
	_cleanup_spec_ struct spec spec = keeper->spec;
	int r;

	end_worker(keeper);
	close_inotify_lazily(shared);
	pump_revoke_all(shared);
	recorder_end(shared, &spec);
	r = report_final(shared, &spec, outcome == CLOSED, &err);
	/* Before the lock: its holder may be waiting for an answer here. */
	shared_close(shared, &shared->control_fd);
	if (outcome == CLOSED)
		remove_directories(&spec);
	if (shared->suspended || shared->lingering)
		leave_descriptors(shared);
	return r < 0 || outcome == DEAD ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int begin_keeping(struct keeper *keeper, struct error *err)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	keeper->shared->keeper_pid = getpid();
	keeper->signal_fd = shared_keep(keeper->shared, signalfd(-1, &signals, SFD_CLOEXEC));
	if (keeper->signal_fd < 0 || start_worker(keeper) < 0 || !pump_start(keeper->shared))
		return error_set_errno(err, ERR_OUT_OF_RESOURCES, errno, "cannot start the view's worker");
	return 0;
}

int keeper_start(int socket_fd)
{
	_cleanup_error_ struct error err = {0};
	_cleanup_json_ json_t *ready = json_object();
	struct keeper keeper = {0};

	keeper.shared = setup_receive(socket_fd, &keeper.spec, &err);
	if (!keeper.shared || begin_keeping(&keeper, &err) < 0) {
		message_send_error(socket_fd, &err);
		/* Its starter may have been killed, and nobody else knows of this view. */
		if (!keeper.shared && keeper.spec.wrap)
			remove_directories(&keeper.spec);
		spec_clear(&keeper.spec);
		return EXIT_FAILURE;
	}
	message_send(socket_fd, ready);
	if (keeper.shared->lifeline_fd < 0)
		shared_close(keeper.shared, &socket_fd);
	return finish(&keeper, supervise_worker(&keeper));
}

int keeper_resume(int shared_fd)
{
	_cleanup_error_ struct error err = {0};
	struct keeper keeper = {setup_inherit(shared_fd)};

	if (!keeper.shared || worker_load_spec(keeper.shared, &keeper.spec) < 0)
		return EXIT_FAILURE;
	return finish(&keeper, begin_keeping(&keeper, &err) < 0 ? DEAD : supervise_worker(&keeper));
}
