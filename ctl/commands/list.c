#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "generation/status.h"
#include "session/session.h"

static void add_rows(struct table *table, const json_t *statuses, bool closed)
{
	const json_t *status;
	size_t i;

	json_array_foreach (statuses, i, status) {
		const char *state = json_get_string(status, "state"),
			   *digest = json_get_string(status, "policy_digest");
		const json_t *skills = json_object_get(status, "skills");

		if (text_equal(state, "closed") != closed)
			continue;
		table_add(table, json_get_string(status, "session"), state,
			  json_get_string(json_object_get(status, "manifest"), "state"));
		if (json_is_array(skills))
			table_addf(table, "%zu", json_array_size(skills));
		else
			table_add(table, "-");
		table_addf(table, "%lld", json_get_integer(status, "denials"));
		table_addf(table, "%.12s", digest ? digest : "-");
		table_add(table, json_get_string(status, "view"));
	}
}

static void print_table(const json_t *statuses)
{
	_cleanup_table_ struct table table = {.columns = 7, .heading = true, .state_columns = 1 << 1 | 1 << 2};

	table_add(&table, "SESSION", "STATE", "MANIFEST", "SKILLS", "DENIALS", "POLICY", "VIEW");
	/* The end of a long table is what stays on the screen. */
	add_rows(&table, statuses, true);
	add_rows(&table, statuses, false);
	table_print(&table);
}

static int list_sessions(struct call *call)
{
	const struct status_request request = {call_option(call, "open"), .skips_closed_manifests = !call->json};
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_json_ json_t *statuses = NULL;

	if (registry_open(&registry, &call->err) < 0 ||
	    registry_statuses(&registry, request, &statuses, &call->err) < 0)
		return -1;
	if (call->json)
		return output_json(TAKE(statuses));
	print_table(statuses);
	return 0;
}

const struct command command_list = {
	.name = "list",
	.usage = "[--open]",
	.summary = "List the sessions, open and ended",
	.flags = (const struct flag[]){{"open", 0, NULL, "only the sessions that are open"}, {0}},
	.run = list_sessions,
};
