#include "session/log.h"
#include "base/alloc.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "diagnose/grant-check.h"
#include "diagnose/routine.h"

/* Each one costs a trial of the grant, and a session can be refused thousands of paths in a second. */
#define ADVICE_LIMIT 20

struct printer {
	bool json, all, follow, heading_printed;
	json_t *hidden; /* the set of probes that were left out; --follow gets one again when its count rises */
	json_int_t dropped;
	const struct session *session;
	json_t *advised; /* the set of commands that were printed; NULL if none are to be */
};

static void print_table(struct printer *printer, const json_t *lines)
{
	static const size_t widths[7] = {24, 5, 7, 6, 16, 40};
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
			_cleanup_free_ char *key =
				xasprintf("%s %s %s", json_get_string(line, "op"), json_get_string(line, "errno"),
					  json_get_string(line, "path"));

			json_object_set(printer->hidden, key, json_true());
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

static bool deserves_advice(const json_t *line)
{
	/* The log spells a byte that is not UTF-8 as \xNN, so such a path may be another file's. */
	return !refusal_is_routine(line) && !strstr(json_get_string(line, "path"), "\\x") &&
	       (text_equal(json_get_string(line, "reason"), "read_only") || !refusal_is_of_nothing(line));
}

static void print_grant_commands(struct printer *printer, const json_t *lines)
{
	_cleanup_json_ json_t *latest = json_array();
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_grant_adviser_ struct grant_adviser *adviser = NULL;
	_cleanup_error_ struct error ignored = {0};
	const json_t *line;
	size_t i;

	for (i = json_array_size(lines); i-- && json_array_size(latest) < ADVICE_LIMIT;)
		if (deserves_advice(json_array_get(lines, i)))
			json_array_insert(latest, 0, json_array_get(lines, i));
	/* Again each time, because the policy may have changed. */
	if (!json_array_size(latest) ||
	    session_get(printer->session->registry, printer->session->id, &session, &ignored) < 0)
		return;
	adviser = grant_adviser_new(&session);
	json_array_foreach (latest, i, line) {
		bool write = text_equal(json_get_string(line, "reason"), "read_only");
		_cleanup_free_ char *command = grant_adviser_command(
			adviser, (struct question){json_get_string(line, "path"), write, !session.spec.shared});

		if (!command || json_object_get(printer->advised, command))
			continue;
		json_object_set(printer->advised, command, json_true());
		output_labelled(stdout, STYLE_BOLD, "to allow it now:", " %s", command);
	}
}

static bool print_lines(void *data, const json_t *lines, json_int_t dropped)
{
	struct printer *printer = data;

	for (size_t i = 0; printer->json && i < json_array_size(lines); i++)
		output_json_line(json_array_get(lines, i));
	if (!printer->json)
		print_table(printer, lines);
	if (printer->advised)
		print_grant_commands(printer, lines);
	printer->dropped = dropped;
	return fflush(stdout) == 0 && printer->follow;
}

static int show_log(struct call *call)
{
	struct printer printer = {call->json, call_option(call, "all"), call_option(call, "follow")};
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_json_ json_t *advised = printer.follow && !call->json && isatty(1) ? json_object() : NULL;
	_cleanup_json_ json_t *hidden = json_object();
	struct error *err = &call->err;

	printer.session = &session;
	printer.advised = advised;
	printer.hidden = hidden;
	if (registry_open(&registry, err) < 0 || session_get(&registry, call->arguments[0], &session, err) < 0 ||
	    session_follow(&session, print_lines, &printer, err) < 0)
		return -1;
	if (session.state == SESSION_DEAD)
		output_line(stderr,
			    "isoctl: note: the view of %s did not save its log when it ended, so the latest refusals "
			    "may be missing",
			    session.id);
	if (json_object_size(hidden))
		printf("%zu routine probes are left out; --all shows them.\n", json_object_size(hidden));
	if (printer.dropped && !call->json)
		printf("%lld more were counted past the log's limit.\n", printer.dropped);
	return 0;
}

const struct command command_log = {
	.name = "log",
	.usage = "ID [--all] [--follow]",
	.summary = "Show what a session was refused",
	.details = "Repeats are counted, not repeated. With --json, each refusal is one object on a line of its own.\n"
		   "On a terminal, --follow also prints the isoctl grant command for a refusal that can be granted.",
	.flags = (const struct flag[]){{"all", 'a', NULL, "include routine probes of what the host does not have"},
				       {"follow", 'f', NULL, "go on printing until the session ends"},
				       {0}},
	.prints_json_lines = true,
	.min_arguments = 1,
	.max_arguments = 1,
	.run = show_log,
};
