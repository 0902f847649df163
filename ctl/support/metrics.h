/* The sessions' statuses as Prometheus metrics. */
#pragma once

#include "base/json.h"

/* From the array of `list`: [{"name","type","help","samples":[{"labels","value"}]}]. */
json_t *metrics_from_statuses(const json_t *statuses);
/* Appends the text exposition format. */
void metrics_print(struct buffer *out, json_t *all);
