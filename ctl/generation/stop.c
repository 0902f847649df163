#include "generation/stop.h"

#include <signal.h>

#include "base/process.h"
#include "generation/cgroup.h"
#include "generation/order.h"
#include "server/session-dir.h"
#include "session/lifecycle.h"

#define SUPERVISOR_LIMIT (STOP_GRACE + 2 * SECOND)
#define KILL_LIMIT (10 * SECOND)

struct sweep {
	int64_t deadline;
	size_t found;
};

/* Top down each is stopped, so that it makes no more; bottom up each is killed, so that none becomes an orphan. */
static void kill_tree(pid_t pid, const char *identity, void *data)
{
	struct sweep *above = data, below = {above->deadline};
	_cleanup_close_ int fd = pid == getpid() ? -1 : identity_open(identity);

	if (fd < 0 || process_signal(fd, SIGSTOP) < 0)
		return;
	above->found++;
	do {
		below.found = 0;
		identity_each_child(pid, kill_tree, &below);
	} while (below.found && clock_now() < below.deadline);
	/* While a child of it lives, it is the only way to find that child again. */
	process_signal(fd, below.found ? SIGCONT : SIGKILL);
	clock_wait_readable(fd, below.deadline);
}

static void kill_trees(const struct strings *roots, int64_t deadline)
{
	for (size_t i = 0; i < roots->count; i++)
		kill_tree(identity_pid(roots->items[i]), roots->items[i], &(struct sweep){deadline});
}

/* A supervisor gives its command time to end, and exits only when it has no descendant left. */
static void ask_to_end(const char *supervisor)
{
	_cleanup_close_ int fd = identity_open(supervisor);

	if (fd >= 0 && process_signal(fd, SIGTERM) == 0 && process_signal(fd, SIGCONT) == 0)
		clock_wait_readable(fd, clock_now() + SUPERVISOR_LIMIT);
}

static void end_cgroup(const char *path, int64_t deadline)
{
	cgroup_kill(path);
	while (cgroup_remove(path) == -EBUSY && clock_now() < deadline)
		clock_sleep(MILLISECOND);
}

static int confirm(struct registry *registry, const char *id, const struct survey *before, struct error *err)
{
	_cleanup_survey_ struct survey after = {0};

	if (survey_take(registry, id, before->in_tmux, &after, err) < 0)
		return -1;
	/* A pane's process is not found again once its pane is gone. */
	for (size_t i = 0; i < before->others.count; i++)
		if (identity_check(before->others.items[i]) != -ESRCH)
			return error_set(err, ERR_STOP_FAILED, "process %d of session %s has not ended",
					 identity_pid(before->others.items[i]), id);
	if (survey_found_process(&after) || after.in_tmux)
		return error_set(err, ERR_STOP_FAILED, "%s of session %s is still there",
				 after.in_tmux ? "the tmux session" : "a process", id);
	return 0;
}

int stop_surveyed(struct registry *registry, const char *id, const struct survey *survey, struct error *err)
{
	int64_t deadline;

	if (!survey_found_process(survey) && !survey->in_tmux && !survey->cgroups.count)
		return 0;
	for (size_t i = 0; i < survey->supervisors.count; i++)
		ask_to_end(survey->supervisors.items[i]);
	deadline = clock_now() + KILL_LIMIT;
	for (size_t i = 0; i < survey->cgroups.count; i++)
		end_cgroup(survey->cgroups.items[i], deadline);
	kill_trees(&survey->supervisors, deadline);
	kill_trees(&survey->others, deadline);
	if (survey->in_tmux && tmux_kill_session(id, err) < 0)
		return -1;
	return confirm(registry, id, survey, err);
}

int stop_view(struct registry *registry, const char *id, bool force, struct error *err)
{
	_cleanup_session_ struct session session = SESSION_INIT;
	bool used;

	if (session_lock_record(registry, id, &session, err) < 0)
		return -1;
	used = runtime_is_used(session.lock_fd);
	/* Without its server's word, an open session shows as dead. */
	if (session.state != SESSION_DEAD || (session.spec.shared && !(used && force)))
		return 0;
	session_unlock(&session);
	return session_close(registry, id, force, err) < 0 ? -1 : used;
}

static int stop_locked(struct registry *registry, const char *id, json_t **ret_report, struct error *err)
{
	_cleanup_survey_ struct survey survey = {0};
	_cleanup_json_ json_t *known = NULL;
	const char *nonce;
	bool found;
	int had_run;

	if (survey_take(registry, id, false, &survey, err) < 0 || survey_check_own(&survey, id, err) < 0 ||
	    store_find_session(registry->store, id, &known, err) < 0)
		return -1;
	found = survey_found_process(&survey);
	nonce = json_get_string(survey.latest, "nonce");
	if (!known && !found)
		return error_set(err, ERR_SESSION_NOT_FOUND, "there is no session %s", id);
	if (stop_surveyed(registry, id, &survey, err) < 0 || (had_run = stop_view(registry, id, true, err)) < 0 ||
	    (nonce && generation_end(registry->store, id, nonce, found ? "stopped" : "gone", -1, err) < 0))
		return -1;
	*ret_report =
		json_pack("{s:s, s:s, s:I}", "session", id, "result", found || had_run ? "stopped" : "not_running",
			  "generation", generation_number(survey.latest));
	return 0;
}

int session_stop(struct registry *registry, const char *id, json_t **ret_report, struct error *err)
{
	_cleanup_order_lock_ struct order_lock lock = {0};

	if (order_lock(registry->places.runtime_dir, id, &lock, err) < 0)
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
	seen = generation_process(latest, boot.text);
	if (seen != LIVE_YES && !generation_is_obscure(latest, seen))
		return 0;
	if (!force)
		return error_set(err, ERR_SESSION_ALIVE, "session %s still has a running process", id);
	return session_stop(registry, id, &report, err);
}
