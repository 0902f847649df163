#include "server/worker.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "cache/notices.h"
#include "cache/watch.h"
#include "channel/channel.h"
#include "channel/jobs.h"
#include "channel/relay.h"
#include "server/confine.h"
#include "server/control.h"
#include "server/lifecycle.h"
#include "server/pump.h"
#include "server/report.h"
#include "server/spin.h"

/* The longest that a stream of requests keeps events and the operator waiting. */
#define BURST MILLISECOND
#define IDLE_AFTER (100 * MILLISECOND)
/* A slow reader of a large directory would have it listed again and again. */
#define LISTINGS_IDLE_AFTER (3 * SECOND)

enum {
	POLL_FUSE,
	POLL_INOTIFY,
	POLL_JOBS,
	POLL_ACKNOWLEDGE,
	POLL_NOTICES,
	POLL_SIGNALS,
	POLL_RELAY,
	POLL_CONTROL
};

struct worker {
	struct view *view;
	struct control control;
	struct reporter reporter;
	int signal_fd;
	struct spin spin;
	int64_t idle_at;
	struct spec spec;
	bool busy;    /* the last burst ended with requests left */
	bool idle;    /* it has given back its buffers */
	bool leaving; /* for a restart, once its suspended tasks have ended */
	bool orphaned;
};

int worker_load_spec(const struct shared *shared, struct spec *ret_spec)
{
	_cleanup_json_ json_t *json = NULL;
	int r = message_from_file(shared->spec_fd, &json);

	return r < 0 ? r : spec_from_json(json, ret_spec);
}

static int serve_one(void *view)
{
	return view_serve_request(view);
}

static int serve_burst(struct worker *worker)
{
	int64_t start = clock_now();
	int r;

	do
		r = spin_for(&worker->spin, serve_one, worker->view);
	while (r == 0 && clock_now() - start < BURST);
	return r;
}

static void wait_for_work(struct worker *worker, struct pollfd *fds)
{
	struct view *view = worker->view;
	const struct shared *shared = view->shared;
	int64_t due = clock_earliest(clock_earliest(view_run_due_work(view), reporter_step(&worker->reporter)),
				     worker->idle_at);
	int64_t now = clock_now(), events_due = watch_due(view) > now ? watch_due(view) : 0;
	struct timespec timeout;

	due = worker->busy ? now : clock_earliest(clock_earliest(due, events_due), control_due(&worker->control));
	timeout = clock_timespec(due > now ? due - now : 0);

	fds[POLL_FUSE] = (struct pollfd){shared->fuse_fd, POLLIN};
	fds[POLL_INOTIFY] = (struct pollfd){events_due ? -1 : shared->inotify_fd, POLLIN};
	fds[POLL_JOBS] = (struct pollfd){jobs_fd(view->jobs), POLLIN};
	fds[POLL_ACKNOWLEDGE] = (struct pollfd){shared->acknowledge_fd, POLLIN};
	fds[POLL_NOTICES] = (struct pollfd){notices_pending(view) ? shared->notice_fds[1] : -1, POLLOUT};
	fds[POLL_SIGNALS] = (struct pollfd){worker->signal_fd, POLLIN};
	fds[POLL_RELAY] = (struct pollfd){relay_fd(), POLLIN};
	relay_idle();
	ppoll(fds, POLL_CONTROL + control_poll_fds(&worker->control, fds + POLL_CONTROL), due ? &timeout : NULL, NULL);
	relay_busy();
}

static void handle_ready(struct worker *worker, const struct pollfd *fds)
{
	struct view *view = worker->view;
	eventfd_t count;

	if (fds[POLL_INOTIFY].revents)
		watch_drain(view);
	if (fds[POLL_JOBS].revents)
		jobs_collect(view->jobs);
	if (fds[POLL_ACKNOWLEDGE].revents && eventfd_read(view->shared->acknowledge_fd, &count) == 0)
		channel_wake(view);
	control_serve(&worker->control, fds + POLL_CONTROL);
	if (fds[POLL_FUSE].revents || fds[POLL_JOBS].revents || fds[POLL_CONTROL].revents) {
		worker->idle_at = clock_now() + IDLE_AFTER;
		worker->idle = false;
	} else if (worker->idle_at && clock_now() >= worker->idle_at) {
		view_release_memory(view, worker->idle);
		worker->idle_at = worker->idle ? 0 : clock_now() + LISTINGS_IDLE_AFTER;
		worker->idle = true;
	}
}

static _Noreturn void finish(struct worker *worker, int status)
{
	/* Without its keeper nothing would keep the kernel's cache true, so the view ends here. */
	if (worker->orphaned) {
		_cleanup_error_ struct error err = {0};

		pump_revoke_all(worker->view->shared);
		report_final(worker->view->shared, &worker->spec, false, &err);
	}
	/* A suspended task still refers to the view, and may never return. */
	if (!tasks_suspended) {
		control_clear(&worker->control);
		view_free(worker->view);
	}
	spec_clear(&worker->spec);
	_exit(status);
}

static void take_signal(struct worker *worker)
{
	struct signalfd_siginfo signal_info = {0};
	bool taken = read(worker->signal_fd, &signal_info, sizeof(signal_info)) > 0;

	worker->leaving = signal_info.ssi_signo == SIGUSR1;
	if (worker->leaving)
		return;
	/* The keeper never sends SIGTERM, so one with its pid is PR_SET_PDEATHSIG reporting its death. */
	worker->orphaned = taken && (pid_t)signal_info.ssi_pid == worker->view->shared->keeper_pid;
	finish(worker, WORKER_FAILED);
}

/* The next worker needs nothing tidied. The keeper ends the wait if it is long. */
static void leave_when_done(void)
{
	if (!tasks_suspended)
		_exit(WORKER_FAILED);
	poll(&(struct pollfd){relay_fd(), POLLIN}, 1, -1);
}

static void run_pass(void *data)
{
	struct pollfd fds[POLL_CONTROL + CONTROL_CLIENT_LIMIT + 1];
	struct worker *worker = data;
	int r;

	if (worker->leaving) {
		leave_when_done();
		return;
	}
	wait_for_work(worker, fds);
	if (fds[POLL_SIGNALS].revents) {
		take_signal(worker);
		return;
	}
	handle_ready(worker, fds);
	r = fds[POLL_FUSE].revents || worker->busy ? serve_burst(worker) : -EAGAIN;
	if (r == -ENODEV)
		finish(worker, WORKER_UNMOUNTED);
	worker->busy = r == 0;
}

static _Noreturn void out_of_memory(void)
{
	_exit(WORKER_FAILED);
}

int worker_main(struct shared *shared)
{
	struct worker worker = {0};
	sigset_t signals;

	alloc_init(out_of_memory);
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGUSR1);
	worker.signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (worker.signal_fd < 0 || getppid() != shared->keeper_pid || worker_load_spec(shared, &worker.spec) < 0 ||
	    confine_worker(&worker.spec) < 0)
		return WORKER_FAILED;
	shared->worker_pid = getpid();
	worker.view = worker.control.view = worker.reporter.view = view_new(shared, &worker.spec);
	worker.reporter.saved_total = shared->restarts || shared->upgrades ? 0 : shared->log_total;
	worker.idle_at = clock_now() + IDLE_AFTER;
	relay_run(worker.view, run_pass, &worker);
	return WORKER_FAILED;
}
