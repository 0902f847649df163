#include "generation/stop.h"

#include <signal.h>

#include "base/process.h"
#include "generation/cgroup.h"
#include "generation/start-lock.h"
#include "generation/supervisor-protocol.h"
#include "server/session-dir.h"
#include "session/lifecycle.h"

#define SUPERVISOR_TIMEOUT (STOP_GRACE + 2 * SECOND)
#define KILL_TIMEOUT (10 * SECOND)

struct kill_pass {
	int64_t deadline;
	size_t found;
};

/*
 * Sends SIGSTOP from the top down, so that no process forks again, and SIGKILL from the bottom up, so that none is
 * reparented out of the tree.
 */
static void kill_tree(pid_t pid, const char *identity, void *data)
{
	struct kill_pass *parent = data, children = {parent->deadline};
	_cleanup_close_ int fd = pid == getpid() ? -1 : identity_open(identity);

	if (fd < 0 || process_signal(fd, SIGSTOP) < 0)
		return;
	parent->found++;
	do {
		children.found = 0;
		identity_each_child(pid, kill_tree, &children);
	} while (children.found && clock_now() < children.deadline);
	/* If a child survived, keep its parent alive: the child can only be found again through it. */
	process_signal(fd, children.found ? SIGCONT : SIGKILL);
	clock_wait_readable(fd, children.deadline);
}

static void kill_trees(const struct strings *roots, int64_t deadline)
{
	for (size_t i = 0; i < roots->count; i++)
		kill_tree(identity_pid(roots->items[i]), roots->items[i], &(struct kill_pass){deadline});
}

/* A supervisor gives its command time to end, and exits only when it has no descendant left. */
static void terminate_supervisor(const char *supervisor)
{
	_cleanup_close_ int fd = identity_open(supervisor);

	if (fd >= 0 && process_signal(fd, SIGTERM) == 0 && process_signal(fd, SIGCONT) == 0)
		clock_wait_readable(fd, clock_now() + SUPERVISOR_TIMEOUT);
}

static void kill_and_remove_cgroup(const char *path, int64_t deadline)
{
	cgroup_kill(path);
	while (cgroup_remove(path) == -EBUSY && clock_now() < deadline)
		clock_sleep(MILLISECOND);
}

static int confirm_stopped(struct registry *registry, const char *id, const struct process_scan *before,
			   struct error *err)
{
	_cleanup_process_scan_ struct process_scan after = {0};

	if (scan_processes(registry, id, before->in_tmux, &after, err) < 0)
		return -1;
	/* Check these by identity: once a pane is gone, a new scan cannot find its process. */
	for (size_t i = 0; i < before->others.count; i++)
		if (identity_check(before->others.items[i]) != -ESRCH)
			return error_set(err, ERR_STOP_FAILED, "process %d of session %s has not ended",
					 identity_pid(before->others.items[i]), id);
	if (scan_found_process(&after) || after.in_tmux)
		return error_set(err, ERR_STOP_FAILED, "%s of session %s is still there",
				 after.in_tmux ? "the tmux session" : "a process", id);
	return 0;
}

int stop_scanned_processes(struct registry *registry, const char *id, const struct process_scan *scan,
			   struct error *err)
{
	int64_t deadline;

	if (!scan_found_process(scan) && !scan->in_tmux && !scan->cgroups.count)
		return 0;
	for (size_t i = 0; i < scan->supervisors.count; i++)
		terminate_supervisor(scan->supervisors.items[i]);
	deadline = clock_now() + KILL_TIMEOUT;
	for (size_t i = 0; i < scan->cgroups.count; i++)
		kill_and_remove_cgroup(scan->cgroups.items[i], deadline);
	kill_trees(&scan->supervisors, deadline);
	kill_trees(&scan->others, deadline);
	if (scan->in_tmux && tmux_kill_session(id, err) < 0)
		return -1;
	return confirm_stopped(registry, id, scan, err);
}

int stop_view(struct registry *registry, const char *id, bool force, struct error *err)
{
	_cleanup_session_ struct session session = SESSION_INIT;
	bool used;

	if (session_lock_record(registry, id, &session, err) < 0)
		return -1;
	used = session_dir_is_used(session.lock_fd);
	/* session_lock_record() does not contact the server, so it reports an open session as SESSION_DEAD. */
	if (session.state != SESSION_DEAD || (session.spec.shared && !(used && force)))
		return 0;
	session_unlock(&session);
	return session_close(registry, id, force, err) < 0 ? -1 : used;
}

static int stop_locked(struct registry *registry, const char *id, json_t **ret_report, struct error *err)
{
	_cleanup_process_scan_ struct process_scan scan = {0};
	_cleanup_json_ json_t *known = NULL;
	const char *nonce;
	bool found;
	int had_run;

	if (scan_processes(registry, id, false, &scan, err) < 0 || scan_check_not_external(&scan, id, err) < 0 ||
	    store_find_session(registry->store, id, &known, err) < 0)
		return -1;
	found = scan_found_process(&scan);
	nonce = json_get_string(scan.latest, "nonce");
	if (!known && !found)
		return error_set(err, ERR_SESSION_NOT_FOUND, "there is no session %s", id);
	if (stop_scanned_processes(registry, id, &scan, err) < 0 ||
	    (had_run = stop_view(registry, id, true, err)) < 0 ||
	    (nonce && generation_end(registry->store, id, nonce, found ? "stopped" : "gone", -1, err) < 0))
		return -1;
	*ret_report =
		json_pack("{s:s, s:s, s:I}", "session", id, "result", found || had_run ? "stopped" : "not_running",
			  "generation", generation_number(scan.latest));
	return 0;
}

int session_stop(struct registry *registry, const char *id, json_t **ret_report, struct error *err)
{
	_cleanup_start_lock_ struct start_lock lock = {0};

	if (start_lock_acquire(registry->dirs.runtime_dir, id, &lock, err) < 0)
		return -1;
	return stop_locked(registry, id, ret_report, err);
}

int session_stop_unisolated(struct registry *registry, const char *id, bool force, struct error *err)
{
	_cleanup_json_ json_t *latest = NULL;
	_cleanup_json_ json_t *report = NULL;
	struct identity boot;
	enum liveness seen;

	if (store_latest_generation(registry->store, id, &latest, err) < 0)
		return -1;
	if (!latest || json_get_bool(latest, "isolated"))
		return 0;
	if (identity_of_boot(&boot, err) < 0)
		return -1;
	seen = generation_liveness(latest, boot.text);
	if (seen != LIVE_YES && !generation_liveness_unknown(latest, seen))
		return 0;
	if (!force)
		return error_set(err, ERR_SESSION_ALIVE, "session %s still has a running process", id);
	return session_stop(registry, id, &report, err);
}
