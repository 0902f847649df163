/* isoctl: finds the command that was asked for. */
#include <stdio.h>

#include "base/alloc.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/complete.h"
#include "cli/help.h"
#include "cli/output.h"
#include "commands/table.h"
#include "config.h"

static bool is_group(const char *word)
{
	for (const struct command *const *command = commands; *command; command++) {
		const char *rest = text_after((*command)->name, word);

		if (rest && *rest == ' ')
			return true;
	}
	return false;
}

static bool asks_for_help(const char *word)
{
	return text_equal(word, "--help") || text_equal(word, "-h") || text_equal(word, "help");
}

/* `argv` starts with the last word of the command's name. */
static int dispatch(const struct command *command, int argc, char **argv)
{
	_cleanup_error_ struct error err = {0};
	_cleanup_free_ char *helper = NULL;

	if (!command->helper)
		return command_main(command, command->run, argc, argv);
	helper = process_find_own(command->helper, &err);
	if (helper) {
		argv[0] = helper;
		execv(helper, argv);
		error_set_errno(&err, ERR_INSTALL_INCOMPLETE, errno, "cannot run %s", helper);
	}
	return command_fail(command, command_wants_json(argc, argv), &err);
}

static int fail_unknown_command(int argc, char **argv)
{
	_cleanup_free_ char *words = argc > 1 && is_group(argv[0]) ? xasprintf("%s %s", argv[0], argv[1]) : NULL;
	_cleanup_strings_ struct strings names = {0};
	_cleanup_error_ struct error err = {0};
	const char *given = words ? words : argv[0], *suggestion;

	for (const struct command *const *command = commands; *command; command++)
		strings_add(&names, (*command)->name);
	suggestion = given ? text_near(given, (const char *const *)names.items) : NULL;
	if (!given)
		error_set(&err, ERR_USAGE, "no command was given");
	else if (is_group(given))
		error_set(&err, ERR_USAGE, "%s needs a subcommand", given);
	else if (suggestion)
		error_set(&err, ERR_USAGE, "unknown command \"%s\"; did you mean \"%s\"?", given, suggestion);
	else
		error_set(&err, ERR_USAGE, "unknown command \"%s\"", given);
	error_hint(&err, "isoctl --help lists the commands");
	return command_fail(NULL, command_wants_json(argc, argv), &err);
}

int main(int argc, char **argv)
{
	char help[] = "--help";

	if (argc > 1 && (text_equal(argv[1], "--version") || text_equal(argv[1], "version")))
		return puts("isoctl " ISOVIEW_VERSION) < 0;
	if (argc > 1 && text_equal(argv[1], "__complete")) {
		complete(commands, argc - 2, argv + 2);
		return 0;
	}
	/* Rewrite "isoctl help open" as "isoctl open --help", and "isoctl --json list" as "isoctl list --json". */
	if (argc > 2 && (asks_for_help(argv[1]) || text_equal(argv[1], "--json"))) {
		char *first = asks_for_help(argv[1]) ? help : argv[1];
		int words = argc > 3 && is_group(argv[2]) ? 2 : 1;

		memmove(argv + 1, argv + 2, (size_t)words * sizeof(*argv));
		argv[1 + words] = first;
	}
	for (const struct command *const *command = commands; argc > 1 && *command; command++) {
		int words = command_match(*command, argv + 1);

		if (words)
			return dispatch(*command, argc - words, argv + words);
	}
	if (argc > 1 && (asks_for_help(argv[1]) || (is_group(argv[1]) && asks_for_help(argv[2])))) {
		help_overview(command_overview, asks_for_help(argv[1]) ? NULL : argv[1]);
		return 0;
	}
	return fail_unknown_command(argc - 1, argv + 1);
}
