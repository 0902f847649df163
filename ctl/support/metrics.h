/* Converts session statuses to Prometheus metrics. It reads only the statuses, so it agrees with `isoctl list`. */
#pragma once

#include "base/json.h"

/* Takes the array that `isoctl list` prints. Returns [{"name","type","help","samples":[{"labels","value"}]}]. */
json_t *metrics_from_statuses(const json_t *statuses);
/* Appends the text exposition format. */
void metrics_print(struct buffer *out, json_t *all);
