#include "command.h"
#include "output.h"
#include "policy/routine.h"
#include "session/session.h"

static void print_table(const json_t *log, bool all)
{
	_cleanup_table_ struct table table = {.columns = 7, .heading = true, .toned = 1 << 3};
	const json_t *line;
	size_t i, hidden = 0;

	table_add(&table, "TIME", "COUNT", "OP", "ERRNO", "REASON", "PATH", "RULE");
	json_array_foreach (json_object_get(log, "refusals"), i, line) {
		if (!all && refusal_is_routine(line)) {
			hidden++;
			continue;
		}
		table_add(&table, json_get_string(line, "time"));
		table_addf(&table, "%lld", json_get_integer(line, "count"));
		table_add(&table, json_get_string(line, "op"), json_get_string(line, "errno"),
			  json_get_string(line, "reason"), json_get_string(line, "path"),
			  json_get_string(line, "rule"));
	}
	table_print(&table);
	if (hidden)
		printf("%zu routine probes are left out; --all shows them.\n", hidden);
	if (json_get_integer(log, "dropped"))
		printf("%lld more were counted past the log's limit.\n", json_get_integer(log, "dropped"));
}

static int show_log(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_json_ json_t *log = NULL;
	struct error *err = &call->err;
	const json_t *line;
	size_t i;

	if (registry_open(&registry, err) < 0 || session_get(&registry, call->arguments[0], &session, err) < 0 ||
	    session_refusals(&session, 0, &log, err) < 0)
		return -1;
	if (!call->json) {
		print_table(log, call_option(call, "all"));
		return 0;
	}
	json_array_foreach (json_object_get(log, "refusals"), i, line)
		output_json_line(line);
	return 0;
}

const struct command command_log = {
	.name = "log",
	.usage = "ID [--all]",
	.summary = "Show what a session was refused",
	.details = "Repeats are counted, not repeated. With --json, each refusal is one object on a line of its own.",
	.flags = (const struct flag[]){{"all", 'a', NULL, "include the routine probes that every program makes"}, {0}},
	.least = 1,
	.most = 1,
	.run = show_log,
};
