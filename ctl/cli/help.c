#include "cli/help.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/output.h"

void help_command(const struct command *command)
{
	_cleanup_table_ struct table table = {.columns = 2, .indent = 2};

	printf("Usage: isoctl %s%s%s\n\n%s.\n", command->name, *command->usage ? " " : "", command->usage,
	       command->summary);
	if (command->details)
		printf("\n%s\n", command->details);
	for (const struct flag *flag = command->flags; flag && flag->name; flag++) {
		table_addf(&table, "%c%c%c --%s %s", flag->letter ? '-' : ' ', flag->letter ? flag->letter : ' ',
			   flag->letter ? ',' : ' ', flag->name, flag->value ? flag->value : "");
		table_addf(&table, "%s%s", flag->help, flag->repeats ? " (may be repeated)" : "");
	}
	if (!command->forwards_exit_status)
		table_add(&table, "    --json", "print JSON");
	table_add(&table, "-h, --help", "print this help");
	puts("\nOptions:");
	table_print(&table);
}

void help_overview(const struct overview_line *lines, const char *group)
{
	const char *heading = NULL;
	int width = 0;

	for (const struct overview_line *line = lines; line->heading || line->command; line++)
		if (line->command && (int)strlen(line->command->name) > width)
			width = (int)strlen(line->command->name);
	puts("Usage: isoctl COMMAND [OPTION...]\n\n"
	     "Gives each sandboxed session a view of the host's files that holds only what its policy grants.");
	for (const struct overview_line *line = lines; line->heading || line->command; line++) {
		const char *rest;

		if (!line->command) {
			heading = line->heading;
			continue;
		}
		rest = group ? text_after(line->command->name, group) : " ";
		if (!rest || *rest != ' ')
			continue;
		if (heading)
			printf("\n%s:\n", TAKE(heading));
		printf("  %-*s  %s\n", width, line->command->name, line->command->summary);
	}
	puts("\nisoctl COMMAND --help describes a command; isoctl --version prints the version.");
}
