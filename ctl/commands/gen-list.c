#include "cli/output.h"
#include "commands/want-flags.h"

static void print_generations(const json_t *list)
{
	_cleanup_table_ struct table table = {.columns = 7, .heading = true};

	table_add(&table, "GENERATION", "STATE", "POLICY", "LAUNCHER", "TARGET", "BEGUN", "END");
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *record = json_array_get(list, i);
		const char *digest = json_get_string(record, "policy_digest");

		table_addf(&table, "%lld", generation_number(record));
		table_add(&table, json_get_string(record, "state"));
		table_addf(&table, "%.12s", digest ? digest : "unisolated");
		table_add(&table, json_get_string(record, "launcher"), json_get_string(record, "target"),
			  json_get_string(record, "begun_at"), json_get_string(record, "end_reason"));
	}
	table_print(&table);
}

static int list_generations(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_json_ json_t *list = NULL;

	if (registry_from_call(call, &registry) < 0 ||
	    generation_list(registry.store, call->arguments[0], &list, &call->err) < 0)
		return -1;
	if (call->json)
		return output_json(TAKE(list));
	print_generations(list);
	return 0;
}

const struct command command_gen_list = {
	.name = "gen list",
	.usage = "ID",
	.summary = "List a session's generations, oldest first",
	.min_arguments = 1,
	.max_arguments = 1,
	.sessions = SESSIONS_WITH_GENERATION,
	.run = list_generations,
};
