#include "server/keeper.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/message.h"
#include "base/process.h"
#include "server/pump.h"
#include "server/report.h"
#include "server/worker.h"
#include "session/runtime.h"

/* A view is given up after this many workers in a row that served nothing, or this many crashes in a minute. */
#define IDLE_DEATH_LIMIT 100
#define CRASH_LIMIT 20

struct keeper {
	struct shared *shared;
	int signal_fd;
	pid_t worker;
	int64_t worker_started, first_crash;
	uint64_t requests_before;
	unsigned idle_deaths, crashes;
};

enum outcome {
	GOES_ON,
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

static enum outcome replace_worker(struct keeper *keeper)
{
	int status;

	if (waitpid(keeper->worker, &status, WNOHANG) != keeper->worker)
		return GOES_ON;
	keeper->worker = 0;
	shared_sweep(keeper->shared);
	if (process_status(status) == WORKER_UNMOUNTED)
		return CLOSED;
	if (keeps_crashing(keeper, process_status(status)))
		return DEAD;
	keeper->shared->restarts++;
	return start_worker(keeper) < 0 ? DEAD : GOES_ON;
}

static enum outcome keep(struct keeper *keeper)
{
	struct pollfd fds[] = {{keeper->signal_fd, POLLIN}, {keeper->shared->lifeline_fd, POLLRDHUP}};
	enum outcome outcome = GOES_ON;

	while (outcome == GOES_ON) {
		struct signalfd_siginfo signal_info;

		if (poll(fds, COUNT_OF(fds), -1) < 0)
			continue;
		if (fds[1].revents || read(keeper->signal_fd, &signal_info, sizeof(signal_info)) < 0)
			return CLOSED;
		outcome = signal_info.ssi_signo == SIGCHLD ? replace_worker(keeper) : CLOSED;
	}
	return outcome;
}

/* A dead view keeps its mount and its record, so that it fails closed and `status` can say what happened. */
static int finish(struct keeper *keeper, enum outcome outcome)
{
	struct shared *shared = keeper->shared;
	_cleanup_error_ struct error err = {0};
	_cleanup_spec_ struct spec spec = {0};
	_cleanup_close_ int lock_fd = -1;
	int r;

	if (keeper->worker > 0) {
		kill(keeper->worker, SIGKILL);
		process_wait(keeper->worker);
		shared_sweep(shared);
	}
	pump_revoke_all(shared);
	if (worker_load_spec(shared, &spec) < 0)
		return EXIT_FAILURE;
	r = report_final(shared, &spec, outcome == CLOSED, &err);
	/* Before the lock: its holder may be waiting for an answer here. */
	shared_close(shared, &shared->control_fd);
	lock_fd = outcome == CLOSED ? runtime_lock(spec.runtime_dir, spec.session, &err) : -1;
	if (lock_fd >= 0 && !runtime_is_served(spec.runtime_dir, spec.session)) {
		runtime_clean(spec.runtime_dir, spec.session, &err);
		runtime_unlock(lock_fd, spec.runtime_dir, spec.session);
	}
	return r < 0 || outcome == DEAD ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void prepare_process(void)
{
	struct rlimit files;

	umask(0);
	/* Each further arena would reserve 64 MiB of address space for threads that hardly allocate. */
	mallopt(M_ARENA_MAX, 1);
	/* Descriptor numbers index a table of this size. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max < DESCRIPTOR_LIMIT ? files.rlim_max : DESCRIPTOR_LIMIT;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static int begin_keeping(struct keeper *keeper, struct error *err)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	keeper->shared->keeper_pid = getpid();
	keeper->signal_fd = shared_keep(keeper->shared, signalfd(-1, &signals, SFD_CLOEXEC));
	if (keeper->signal_fd < 0 || start_worker(keeper) < 0 || !pump_start(keeper->shared))
		return error_set_errno(err, ERR_OUT_OF_RESOURCES, errno, "cannot start the view's worker");
	return 0;
}

static int open_pipes(struct shared *shared)
{
	if (pipe2(shared->notice_fds, O_CLOEXEC) < 0 || fcntl(shared->notice_fds[1], F_SETFL, O_NONBLOCK) < 0)
		return negative_errno(-1);
	shared_keep(shared, shared->notice_fds[0]);
	shared_keep(shared, shared->notice_fds[1]);
	shared->acknowledge_fd = shared_keep(shared, negative_errno(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)));
	return shared->acknowledge_fd;
}

/* isoctl sends {"spec","instance","refusals","dropped"}, and then the mounted /dev/fuse. */
static int receive_view(struct shared *shared, int socket_fd, struct error *err)
{
	_cleanup_json_ json_t *message = NULL;
	_cleanup_spec_ struct spec spec = {0};
	int r = message_receive(socket_fd, &message);

	if (r == 0)
		r = json_get_string(message, "instance") ? spec_from_json(json_object_get(message, "spec"), &spec)
							 : -EBADMSG;
	if (r < 0)
		return error_set_errno(err, ERR_SERVER_FAILED, r, "isoviewd got no view from isoctl");
	snprintf(shared->instance, sizeof(shared->instance), "%s", json_get_string(message, "instance"));
	refusals_import(shared, json_object_get(message, "refusals"), (uint64_t)json_get_integer(message, "dropped"));
	shared->lifeline_fd = spec.shared ? -1 : socket_fd;
	if ((r = open_pipes(shared)) < 0 ||
	    (r = shared->spec_fd = shared_keep(shared, message_to_file(spec.json))) < 0 ||
	    (r = shared->fuse_fd = shared_keep(shared, message_receive_fd(socket_fd))) < 0 ||
	    (r = negative_errno(fcntl(shared->fuse_fd, F_SETFL, O_NONBLOCK))) < 0)
		return error_set_errno(err, ERR_OUT_OF_RESOURCES, r, "cannot set up the view's server");
	shared->control_fd = shared_keep(shared, runtime_listen(spec.runtime_dir, spec.session, err));
	return shared->control_fd;
}

int keeper_start(int socket_fd)
{
	_cleanup_error_ struct error err = {0};
	_cleanup_json_ json_t *ready = json_object();
	struct keeper keeper = {0};

	prepare_process();
	keeper.shared = shared_new();
	if (!keeper.shared)
		error_set_errno(&err, ERR_OUT_OF_RESOURCES, errno, "cannot map the view's memory");
	if (!keeper.shared || receive_view(keeper.shared, shared_keep(keeper.shared, socket_fd), &err) < 0 ||
	    begin_keeping(&keeper, &err) < 0) {
		message_send_error(socket_fd, &err);
		return EXIT_FAILURE;
	}
	message_send(socket_fd, ready);
	if (keeper.shared->lifeline_fd < 0)
		shared_close(keeper.shared, &socket_fd);
	return finish(&keeper, keep(&keeper));
}
