/* isoview-changes: runs `isoctl changes`. */
#include <git2.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "undo/diff.h"
#include "undo/net-change.h"

extern const struct command command_changes;

static int print_json(const struct survey *survey, bool with_diff)
{
	size_t count = 0;

	for (struct history_name **at = survey->sorted; *at; at++) {
		enum net_change change = net_change_of(survey, *at);
		_cleanup_strings_ struct strings lines = {0};
		_cleanup_buffer_ struct buffer text = {0};
		json_t *element;

		if (!change)
			continue;
		element = net_change_to_json(*at, change);
		if (with_diff)
			diff_name(survey, *at, &lines);
		for (size_t i = 0; i < lines.count; i++)
			buffer_printf(&text, "%s\n", lines.items[i]);
		if (with_diff)
			json_object_set_new(element, "diff", json_text(buffer_text(&text)));
		output_json_element(element, count++);
	}
	return output_json_end(count);
}

static void print_diff(const struct strings *lines)
{
	bool in_header = true;

	for (size_t i = 0; i < lines->count; i++) {
		const char *line = lines->items[i];

		in_header = in_header && *line != '@';
		output_escaped(stdout,
			       in_header      ? STYLE_BOLD
			       : *line == '@' ? STYLE_WARNING
			       : *line == '+' ? STYLE_GOOD
			       : *line == '-' ? STYLE_BAD
					      : STYLE_PLAIN,
			       line);
	}
}

static void print_diffs(const struct survey *survey, bool all)
{
	size_t left_out = 0;

	for (struct history_name **at = survey->sorted; *at; at++) {
		_cleanup_strings_ struct strings lines = {0};

		if (!net_change_of(survey, *at))
			continue;
		if (all || !net_change_git_prefix((*at)->path))
			diff_name(survey, *at, &lines);
		else
			left_out++;
		print_diff(&lines);
	}
	fflush(stdout);
	if (left_out)
		output_line(stderr, "isoctl: note: the changes in .git (%zu) are left out; --all shows them", left_out);
}

static int show_changes(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_survey_ struct survey survey = SURVEY_INIT;

	if (registry_open(&registry, &call->err) < 0 ||
	    session_get(&registry, call->arguments[0], &session, &call->err) < 0 ||
	    survey_take(registry.dirs.state_dir, session.id, &survey, &call->err) < 0)
		return -1;
	for (struct history_name **at = survey.sorted; *at; at++)
		(*at)->selected = true;
	if (call->json)
		return print_json(&survey, call_option(call, "diff"));
	if (call_option(call, "diff"))
		print_diffs(&survey, call_option(call, "all"));
	else if (!net_change_print(&survey, call_option(call, "all")))
		output_line(stdout, "no changes");
	record_dir_note_gaps();
	return 0;
}

int main(int argc, char **argv)
{
	int status;

	git_libgit2_init();
	status = command_main(&command_changes, show_changes, argc, argv);
	git_libgit2_shutdown();
	return status;
}
