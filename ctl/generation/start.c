#include "base/text.h"
#include "generation/logs.h"
#include "generation/start-lock.h"
#include "generation/start-steps.h"
#include "generation/stop.h"
#include "generation/supervisor-protocol.h"

#define SETTLE_TIMEOUT (STOP_GRACE + SECOND)
#define MAX_DECISIONS 3

static json_t *describe(const char *id, const char *result, const char *reason, const json_t *record)
{
	return json_pack("{s:s, s:I, s:s, s:s, s:s?, s:s?, s:i}", "result", result, "generation",
			 generation_number(record), "session", id, "reason", reason, "backend",
			 json_get_string(record, "backend"), "target", json_get_string(record, "target"), "pid",
			 identity_pid(json_get_string(record, "process")));
}

static int refuse(const char *id, struct verdict verdict, struct error *err)
{
	error_set(err, ERR_GEN_REFUSED, "session %s is left as it is: %s", id, verdict.meaning);
	error_detail(err, "reason", json_string(verdict.reason));
	if (text_equal(verdict.reason, "no_record") || text_equal(verdict.reason, "policy_superseded"))
		return error_hint(err, "pass --replace to end that process and start anew");
	return error_hint(err, "try again, or end the session with isoctl stop %s", id);
}

/* Scans again while the process is exiting by itself: it will be gone in a moment, and needs no replacing. */
static int scan_until_settled(struct registry *registry, const struct start_request *request, struct process_scan *ret,
			      struct error *err)
{
	for (int64_t deadline = clock_now() + SETTLE_TIMEOUT;; clock_sleep(10 * MILLISECOND)) {
		if (scan_processes(registry, request->desired->id, request->in_tmux, ret, err) < 0)
			return -1;
		if (!scan_is_partly_gone(ret) || clock_now() >= deadline)
			return scan_check_not_external(ret, request->desired->id, err);
	}
}

static int decide(struct registry *registry, const struct start_request *request, struct process_scan *scan,
		  struct verdict *ret, struct error *err)
{
	enum liveness live;

	if (scan_until_settled(registry, request, scan, err) < 0)
		return -1;
	live = scan_found_process(scan) ? LIVE_YES : LIVE_NO;
	/* The process is alive but tmux has no such session: its socket was deleted, say, or TMUX_TMPDIR differs. */
	if (scan_is_partly_gone(scan) && !scan->in_tmux &&
	    generation_liveness(scan->latest, scan->boot.text) == LIVE_YES)
		live = LIVE_UNKNOWN;
	return generation_judge(registry, request->desired, scan->latest, live, scan_matches_latest_record(scan), ret,
				err);
}

static int begin(struct registry *registry, const struct start_request *request, const json_t *latest, bool replaces,
		 json_t **ret_pending, struct error *err)
{
	json_int_t after = generation_number(latest);
	_cleanup_free_ char *log =
		request->in_tmux ? NULL : logs_path(&registry->dirs, request->desired->id, after + 1);
	_cleanup_json_ json_t *extra =
		json_pack("{s:s, s:o}", "backend", request->in_tmux ? "tmux" : "process", "log_file", json_text(log));

	return generation_begin(registry, request->desired, after, generation_state(latest) == RECORD_PENDING,
				replaces ? "replaced" : "gone", extra, ret_pending, err);
}

static int start_anew(struct registry *registry, const struct start_request *request, const struct process_scan *scan,
		      struct verdict verdict, json_t **ret_report, struct error *err)
{
	const char *id = request->desired->id;
	bool replaces = verdict.action == ACTION_REPLACE;
	json_int_t after = generation_number(scan->latest);
	_cleanup_json_ json_t *pending = NULL;
	_cleanup_json_ json_t *record = NULL;

	if (desired_process_open_launcher(registry->store, request->desired, err) < 0 ||
	    start_check(registry, request, scan, err) < 0 || stop_scanned_processes(registry, id, scan, err) < 0 ||
	    stop_view(registry, id, false, err) < 0 ||
	    begin(registry, request, scan->latest, replaces, &pending, err) < 0 ||
	    start_spawn(registry, request, pending, err) < 0 ||
	    store_latest_generation(registry->store, id, &record, err) < 0)
		return -1;
	if (generation_number(record) != after + 1)
		return error_set(err, ERR_GEN_FENCED, "another generation of %s has begun meanwhile", id);
	if (!json_get_string(record, "process"))
		return error_set(err, ERR_START_FAILED, "the supervisor of %s ended before the command started", id);
	*ret_report = describe(id, replaces ? "replaced" : "started", verdict.reason, record);
	return 0;
}

static int start_locked(struct registry *registry, const struct start_request *request, json_t **ret_report,
			struct error *err)
{
	_cleanup_process_scan_ struct process_scan scan = {0};
	const char *id = request->desired->id;
	struct verdict verdict;

	for (int decisions = 0; decisions < MAX_DECISIONS; decisions++) {
		if (decide(registry, request, &scan, &verdict, err) < 0)
			return -1;
		if (verdict.action == ACTION_REFUSE)
			return refuse(id, verdict, err);
		if (verdict.action != ACTION_REATTACH)
			return start_anew(registry, request, &scan, verdict, ret_report, err);
		/* Check again: the process may have exited while tmux and the view's server were queried. */
		if (generation_liveness(scan.latest, scan.boot.text) == LIVE_YES) {
			*ret_report = describe(id, "reattached", verdict.reason, scan.latest);
			return 0;
		}
	}
	return refuse(id, generation_decide(&(struct generation_facts){.live = LIVE_UNKNOWN}), err);
}

int session_start(struct registry *registry, const struct start_request *request, json_t **ret_report,
		  struct error *err)
{
	_cleanup_start_lock_ struct start_lock lock = {0};

	if (start_lock_acquire(registry->dirs.runtime_dir, request->desired->id, &lock, err) < 0)
		return -1;
	return start_locked(registry, request, ret_report, err);
}
