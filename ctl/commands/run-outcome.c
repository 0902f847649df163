#include "commands/run-outcome.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/output.h"
#include "diagnose/failure.h"
#include "diagnose/hidden-program.h"
#include "diagnose/mentions.h"
#include "diagnose/roots.h"
#include "session/log.h"

#define NOTE_LINES 5

/* The command's status is what matters here, so a log that cannot be read or written is no failure. */
static json_t *read_log(const struct session *session, int64_t since_ms)
{
	_cleanup_error_ struct error ignored = {0};
	_cleanup_json_ json_t *log = NULL;

	if (session_refusals(session, since_ms, &log, &ignored) < 0)
		return NULL;
	return json_incref(json_object_get(log, "refusals"));
}

static void log_program(const struct outcome *outcome, const char *path)
{
	_cleanup_error_ struct error ignored = {0};

	session_log_program(outcome->session, path, &ignored);
}

static bool hides_search_directory(const struct outcome *outcome)
{
	for (size_t i = 0; i < outcome->search_path.count; i++) {
		_cleanup_free_ char *resolved = realpath(outcome->search_path.items[i], NULL);
		struct decision decision;

		if (!resolved)
			continue;
		decide_path(outcome->context.rules->tree, resolved, &decision);
		if (!decision_may_traverse(&decision))
			return true;
	}
	return false;
}

void outcome_begin(struct call *call, const struct session *session, const struct sandbox *sandbox, struct outcome *ret)
{
	const struct rules *rules = sandbox_rules(sandbox);

	*ret = (struct outcome){call, session, call_option(call, "launcher") ? NULL : call->program[0],
				.context = {rules, sandbox_layout(sandbox)}};
	search_path_split(&rules->spec, &ret->search_path);
	if (session->state != SESSION_UNKNOWN && hides_search_directory(ret))
		ret->earlier = read_log(session, 0);
	ret->start_ms = clock_wall() / MILLISECOND;
}

/* How often a lookup was refused at `directory`, or on the way there. */
static json_int_t count_searches(const json_t *refusals, const char *directory)
{
	_cleanup_free_ char *resolved = root_resolve(directory);
	json_int_t count = 0;
	const json_t *line;
	size_t i;

	json_array_foreach (refusals, i, line) {
		const char *path = json_get_string(line, "path");

		if (path && (path_covers(path, directory) || path_covers(path, resolved)))
			count += json_get_integer(line, "count");
	}
	return count;
}

static bool is_same_directory(const char *one, const char *other)
{
	_cleanup_free_ char *a = root_resolve(one);
	_cleanup_free_ char *b = root_resolve(other);

	return text_equal(a, b);
}

/* The log's counts also hold earlier runs, and the one search for the command itself. */
static void find_searched(const struct outcome *outcome, const json_t *refusals, struct strings *out)
{
	size_t own = search_path_depth(&outcome->context, &outcome->search_path, outcome->command);

	for (size_t i = 0; i < outcome->search_path.count; i++) {
		const char *directory = outcome->search_path.items[i];
		json_int_t count = count_searches(refusals, directory) - count_searches(outcome->earlier, directory);

		for (size_t k = 0; count > 0 && k < own; k++)
			count -= is_same_directory(outcome->search_path.items[k], directory);
		if (count > 0)
			strings_add(out, directory);
	}
}

static char *working_directory(const struct outcome *outcome)
{
	const char *given = call_option(outcome->call, "chdir");
	char *path = given ? path_absolute(given) : getcwd(NULL, 0);

	return path ? path : xstrdup("/tmp");
}

/* What the host has and the command was refused, with no sign that it mattered. Empty if there is nothing. */
static char *describe_unlikely(const struct failure *failure)
{
	_cleanup_free_ char *probes = failure_join(&failure->probes);
	_cleanup_free_ char *directories = failure_join(&failure->search_directories);

	return xasprintf("%s%s%s%s", probes, *probes && *directories ? "; " : "", *directories ? "on PATH, " : "",
			 directories);
}

static void print_failure(const struct failure *failure, const char *id)
{
	const struct strings *causes = &failure->causes;
	_cleanup_free_ char *unlikely = describe_unlikely(failure);

	if (!causes->count) {
		if (*unlikely)
			output_line(stderr, "isoctl: refused, but seldom the cause of a failure: %s", unlikely);
		return;
	}
	output_labelled(stderr, STYLE_WARNING, "isoctl:", " the command failed, and had been refused:");
	for (size_t i = 0; i < causes->count && i < NOTE_LINES; i++)
		output_line(stderr, "  %s", causes->items[i]);
	if (causes->count > NOTE_LINES)
		output_line(stderr, "  and %zu more", causes->count - NOTE_LINES);
	if (*unlikely)
		output_line(stderr, "  seldom the cause: %s", unlikely);
	output_labelled(stderr, STYLE_BOLD, "hint:", " %ssee isoctl log %s, and isoctl explain %s PATH",
			failure->wants_dev_profile ? "--profile dev lets common tools find their settings; " : "", id,
			id);
}

static void report_failure(const struct outcome *outcome, int status)
{
	_cleanup_json_ json_t *refusals = read_log(outcome->session, outcome->start_ms);
	_cleanup_free_ char *directory = working_directory(outcome);
	_cleanup_strings_ struct strings searched = {0};
	_cleanup_failure_ struct failure failure = {0};

	find_searched(outcome, refusals, &searched);
	failure_explain(&(struct failed_run){&outcome->context, outcome->command, outcome->call->program, directory,
					     status, refusals, &searched},
			&failure);
	for (size_t i = 0; i < failure.wanted.count; i++)
		log_program(outcome, failure.wanted.items[i]);
	if (!call_option(outcome->call, "quiet"))
		print_failure(&failure, outcome->session->id);
}

static bool child_searched(const struct outcome *outcome, const char *directory)
{
	_cleanup_json_ json_t *refusals = read_log(outcome->session, outcome->start_ms);
	_cleanup_strings_ struct strings searched = {0};

	find_searched(outcome, refusals, &searched);
	return strings_contain(&searched, directory);
}

/* The first replaced program on the command line: the command, or one that it started, as in `sh -c node`. */
static void report_replacement(const struct outcome *outcome)
{
	_cleanup_mentions_ struct mentions mentions = {0};

	mentions_find(outcome->call->program, "/", NULL, false, &mentions);
	for (size_t i = 0; i < mentions.names.count; i++) {
		_cleanup_hidden_program_ struct hidden_program program = {0};
		const char *name = mentions.names.items[i];

		if (!hidden_program_find(&outcome->context, name, &program) || !program.replacement ||
		    !(text_equal(name, outcome->command) || child_searched(outcome, program.directory)))
			continue;
		log_program(outcome, program.path);
		if (!call_option(outcome->call, "quiet"))
			output_labelled(stderr, STYLE_WARNING, "isoctl:",
					" %s is on PATH and hidden, so %s takes its place; see isoctl suggest %s",
					program.path, program.replacement, outcome->session->id);
		return;
	}
}

static void report_refused_command(const struct outcome *outcome)
{
	_cleanup_hidden_program_ struct hidden_program program = {0};
	struct error *err = &outcome->call->err;

	if ((err->code != ERR_COMMAND_NOT_FOUND && err->code != ERR_COMMAND_REFUSED) || !outcome->command ||
	    !hidden_program_find(&outcome->context, outcome->command, &program) || program.replacement)
		return;
	log_program(outcome, program.path);
	error_clear(err);
	error_record(err, ERR_COMMAND_REFUSED, 0, "cannot execute %s: %s is on PATH, and the policy hides it",
		     outcome->command, program.path);
	error_record_hint(err, "isoctl suggest %s prints a policy that grants it", outcome->session->id);
}

void outcome_report(const struct outcome *outcome, int status)
{
	if (status < 0)
		report_refused_command(outcome);
	else if (status > 0)
		report_failure(outcome, status);
	else
		report_replacement(outcome);
}

void outcome_clear(struct outcome *outcome)
{
	strings_free(&outcome->search_path);
	json_decref(outcome->earlier);
}
