/* Writing a view's refusals and counters to state.db, away from the request path. */
#pragma once

#include "nodes/view.h"

struct reporter {
	struct view *view;
	uint64_t saved_total;
	int64_t saved_ms, due;
	bool saving;
};

/* Starts a job if one is due. Returns when to call again, or 0. */
int64_t reporter_step(struct reporter *reporter);

/* For the keeper, when the last worker has gone. With `closed` it also records the session's end. */
int report_final(const struct shared *shared, const struct spec *spec, bool closed, struct error *err);
