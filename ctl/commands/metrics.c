#include "support/metrics.h"
#include "cli/command.h"
#include "cli/output.h"
#include "generation/status.h"
#include "session/session.h"

static int show_metrics(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_json_ json_t *statuses = NULL;
	_cleanup_json_ json_t *families = NULL;
	_cleanup_buffer_ struct buffer text = {0};

	if (registry_open(&registry, &call->err) < 0 ||
	    registry_statuses(&registry, (struct status_request){0}, &statuses, &call->err) < 0)
		return -1;
	families = metrics_from_statuses(statuses);
	if (call->json)
		return output_json(TAKE(families));
	metrics_print(&text, families);
	fputs(buffer_text(&text), stdout);
	return 0;
}

const struct command command_metrics = {
	.name = "metrics",
	.usage = "",
	.summary = "Print every session's metrics for Prometheus",
	.run = show_metrics,
};
