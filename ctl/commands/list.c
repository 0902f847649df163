#include "cli/command.h"
#include "cli/output.h"
#include "generation/status.h"
#include "session/session.h"

static void print_table(const json_t *statuses)
{
	_cleanup_table_ struct table table = {.columns = 7, .heading = true, .state_columns = 1 << 1 | 1 << 2};
	const json_t *status;
	size_t i;

	table_add(&table, "SESSION", "STATE", "MANIFEST", "SKILLS", "DENIALS", "POLICY", "VIEW");
	json_array_foreach (statuses, i, status) {
		table_add(&table, json_get_string(status, "session"), json_get_string(status, "state"),
			  json_get_string(json_object_get(status, "manifest"), "state"));
		table_addf(&table, "%zu", json_array_size(json_object_get(status, "skills")));
		table_addf(&table, "%lld", json_get_integer(status, "denials"));
		table_addf(&table, "%.12s",
			   json_get_string(status, "policy_digest") ? json_get_string(status, "policy_digest") : "-");
		table_add(&table, json_get_string(status, "view"));
	}
	table_print(&table);
}

static int list_sessions(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_json_ json_t *statuses = NULL;

	if (registry_open(&registry, &call->err) < 0 || registry_statuses(&registry, &statuses, &call->err) < 0)
		return -1;
	if (call->json)
		return output_json(TAKE(statuses));
	print_table(statuses);
	return 0;
}

const struct command command_list = {
	.name = "list",
	.usage = "",
	.summary = "List the sessions, open and ended",
	.run = list_sessions,
};
