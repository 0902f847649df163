#include "server/report.h"

#include "base/alloc.h"
#include "channel/jobs.h"
#include "nodes/refusals.h"

#define INTERVAL (2 * SECOND)

struct save {
	struct job job;
	struct reporter *reporter;
	char *state_dir;
	json_t *report;
	uint64_t total;
	int64_t taken_ms;
	int result;
	struct error err;
};

/* The file is open only for this long, so an idle server holds no memory and no lock for it. */
static int save_report(const char *state_dir, json_t *report, bool adds, bool closed, struct error *err)
{
	_cleanup_store_ struct store *store = NULL;
	int r;

	if (store_open(state_dir, &store, err) < 0 || store_begin(store, false, err) < 0)
		return -1;
	/* Under `wrap` a view ends with each command, and the next command would wait for the disk. */
	if (adds)
		store_defer_checkpoint(store);
	r = adds ? store_add_report(store, report, err) : store_save_report(store, report, err);
	if (r >= 0 && closed)
		r = store_close_session(store, json_get_string(report, "session"), json_get_string(report, "instance"),
					err);
	return store_end(store, r, err);
}

static void run_save(struct job *job)
{
	struct save *save = (struct save *)job;

	save->result = save_report(save->state_dir, save->report, false, false, &save->err);
}

/* After a failure the refusals are still in memory, where `log` finds them, and are tried again. */
static void finish_save(struct job *job)
{
	struct save *save = (struct save *)job;

	save->reporter->saving = false;
	free(save->reporter->view->log_error);
	save->reporter->view->log_error = TAKE(save->err.message);
	error_clear(&save->err);
	if (save->result >= 0) {
		save->reporter->saved_total = save->total;
		save->reporter->saved_ms = save->taken_ms;
	}
	json_decref(save->report);
	free(save->state_dir);
	free(save);
}

int64_t reporter_step(struct reporter *reporter)
{
	const struct view *view = reporter->view;
	struct save *save;

	/* Views that share a log each add their counts to it, once, when they end. */
	if (view->rules->spec.wrap || reporter->saving || reporter->saved_total == view->shared->log_total)
		return 0;
	if (!reporter->due)
		reporter->due = clock_now() + INTERVAL;
	if (clock_now() < reporter->due)
		return reporter->due;
	save = xcalloc(1, sizeof(*save));
	*save = (struct save){{run_save, finish_save},
			      reporter,
			      xstrdup(view->rules->spec.state_dir),
			      refusals_report(view->shared, view->rules->spec.session, reporter->saved_ms),
			      view->shared->log_total,
			      clock_wall() / MILLISECOND};
	reporter->saving = true;
	reporter->due = 0;
	jobs_submit(view->jobs, &save->job);
	return 0;
}

int report_final(const struct shared *shared, const struct spec *spec, bool closed, struct error *err)
{
	_cleanup_json_ json_t *report = refusals_report(shared, spec->session, 0);

	return save_report(spec->state_dir, report, spec->wrap, closed, err);
}
