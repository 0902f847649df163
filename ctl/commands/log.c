#include "session/log.h"
#include "cli/command.h"
#include "cli/output.h"
#include "diagnose/routine.h"

struct printer {
	bool json, all, follow, heading_printed;
	size_t hidden;
	json_int_t dropped;
};

static void print_table(struct printer *printer, const json_t *lines)
{
	static const size_t widths[7] = {24, 5, 7, 6, 16};
	_cleanup_table_ struct table table = {
		.columns = 7, .heading = !printer->heading_printed, .state_columns = 1 << 3};
	const json_t *line;
	size_t i;

	/* Rows that come later have to line up with those that are printed already. */
	if (printer->follow)
		table.min_widths = widths;
	if (!printer->heading_printed)
		table_add(&table, "TIME", "COUNT", "OP", "ERRNO", "REASON", "PATH", "RULE");
	printer->heading_printed = true;
	json_array_foreach (lines, i, line) {
		if (!printer->all && refusal_is_harmless(line)) {
			printer->hidden++;
			continue;
		}
		table_add(&table, json_get_string(line, "time"));
		table_addf(&table, "%lld", json_get_integer(line, "count"));
		table_add(&table, json_get_string(line, "op"), json_get_string(line, "errno"),
			  json_get_string(line, "reason"), json_get_string(line, "path"),
			  json_get_string(line, "rule"));
	}
	table_print(&table);
}

static bool print_lines(void *data, const json_t *lines, json_int_t dropped)
{
	struct printer *printer = data;

	for (size_t i = 0; printer->json && i < json_array_size(lines); i++)
		output_json_line(json_array_get(lines, i));
	if (!printer->json)
		print_table(printer, lines);
	printer->dropped = dropped;
	return fflush(stdout) == 0 && printer->follow;
}

static int show_log(struct call *call)
{
	struct printer printer = {call->json, call_option(call, "all"), call_option(call, "follow")};
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	struct error *err = &call->err;

	if (registry_open(&registry, err) < 0 || session_get(&registry, call->arguments[0], &session, err) < 0 ||
	    session_follow(&session, print_lines, &printer, err) < 0)
		return -1;
	if (session.state == SESSION_DEAD)
		output_line(stderr,
			    "isoctl: note: the view of %s did not save its log when it ended, so the latest refusals "
			    "may be missing",
			    session.id);
	if (printer.hidden)
		printf("%zu routine probes are left out; --all shows them.\n", printer.hidden);
	if (printer.dropped && !call->json)
		printf("%lld more were counted past the log's limit.\n", printer.dropped);
	return 0;
}

const struct command command_log = {
	.name = "log",
	.usage = "ID [--all] [--follow]",
	.summary = "Show what a session was refused",
	.details = "Repeats are counted, not repeated. With --json, each refusal is one object on a line of its own.",
	.flags = (const struct flag[]){{"all", 'a', NULL, "include routine probes of what the host does not have"},
				       {"follow", 'f', NULL, "go on printing until the session ends"},
				       {0}},
	.prints_json_lines = true,
	.min_arguments = 1,
	.max_arguments = 1,
	.run = show_log,
};
