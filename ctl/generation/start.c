#include "base/text.h"
#include "generation/logs.h"
#include "generation/order.h"
#include "generation/start-steps.h"
#include "generation/stop.h"

#define SETTLE_LIMIT (STOP_GRACE + SECOND)
#define DECISION_LIMIT 3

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

/* A process that is ending by itself is gone in a moment, and is not one to replace. */
static int survey_settled(struct registry *registry, const struct start_request *request, struct survey *ret,
			  struct error *err)
{
	for (int64_t deadline = clock_now() + SETTLE_LIMIT;; clock_sleep(10 * MILLISECOND)) {
		if (survey_take(registry, request->want->id, request->in_tmux, ret, err) < 0)
			return -1;
		if (!survey_is_changing(ret) || clock_now() >= deadline)
			return survey_check_own(ret, request->want->id, err);
	}
}

static int decide(struct registry *registry, const struct start_request *request, struct survey *survey,
		  struct verdict *ret, struct error *err)
{
	enum liveness live;

	if (survey_settled(registry, request, survey, err) < 0)
		return -1;
	live = survey_found_process(survey) ? LIVE_YES : LIVE_NO;
	/* It runs, but tmux knows nothing of it: the socket was deleted, say, or TMUX_TMPDIR is another. */
	if (survey_is_changing(survey) && !survey->in_tmux &&
	    generation_process(survey->latest, survey->boot.text) == LIVE_YES)
		live = LIVE_UNKNOWN;
	return generation_judge(registry, request->want, survey->latest, live, survey_is_proved(survey), ret, err);
}

static int begin(struct registry *registry, const struct start_request *request, const json_t *latest, bool replaces,
		 json_t **ret_pending, struct error *err)
{
	json_int_t after = generation_number(latest);
	_cleanup_free_ char *log = request->in_tmux ? NULL : logs_path(&registry->places, request->want->id, after + 1);
	_cleanup_json_ json_t *extra =
		json_pack("{s:s, s:o}", "backend", request->in_tmux ? "tmux" : "process", "log_file", json_text(log));

	return generation_begin(registry, request->want, after, generation_state(latest) == RECORD_PENDING,
				replaces ? "replaced" : "gone", extra, ret_pending, err);
}

static int start_anew(struct registry *registry, const struct start_request *request, const struct survey *survey,
		      struct verdict verdict, json_t **ret_report, struct error *err)
{
	const char *id = request->want->id;
	bool replaces = verdict.action == ACTION_REPLACE;
	json_int_t after = generation_number(survey->latest);
	_cleanup_json_ json_t *pending = NULL;
	_cleanup_json_ json_t *record = NULL;

	if (want_open_launcher(registry->store, request->want, err) < 0 ||
	    start_check(registry, request, survey, err) < 0 || stop_surveyed(registry, id, survey, err) < 0 ||
	    stop_view(registry, id, false, err) < 0 ||
	    begin(registry, request, survey->latest, replaces, &pending, err) < 0 ||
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
	_cleanup_survey_ struct survey survey = {0};
	const char *id = request->want->id;
	struct verdict verdict;

	for (int decisions = 0; decisions < DECISION_LIMIT; decisions++) {
		if (decide(registry, request, &survey, &verdict, err) < 0)
			return -1;
		if (verdict.action == ACTION_REFUSE)
			return refuse(id, verdict, err);
		if (verdict.action != ACTION_REATTACH)
			return start_anew(registry, request, &survey, verdict, ret_report, err);
		/* Asking tmux and the view's server took time. */
		if (generation_process(survey.latest, survey.boot.text) == LIVE_YES) {
			*ret_report = describe(id, "reattached", verdict.reason, survey.latest);
			return 0;
		}
	}
	return refuse(id, generation_decide(&(struct generation_facts){.live = LIVE_UNKNOWN}), err);
}

int session_start(struct registry *registry, const struct start_request *request, json_t **ret_report,
		  struct error *err)
{
	_cleanup_order_lock_ struct order_lock lock = {0};

	if (order_lock(registry->places.runtime_dir, request->want->id, &lock, err) < 0)
		return -1;
	return start_locked(registry, request, ret_report, err);
}
