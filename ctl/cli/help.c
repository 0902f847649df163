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

void help_overview(const struct command *const *table, const char *group)
{
	_cleanup_table_ struct table lines = {.columns = 2, .indent = 2};

	for (; *table; table++) {
		const char *rest = group ? text_after((*table)->name, group) : " ";

		if (rest && *rest == ' ')
			table_add(&lines, (*table)->name, (*table)->summary);
	}
	puts("Usage: isoctl COMMAND [OPTION...]\n\n"
	     "Gives each sandboxed session a view of the host's files that holds only what its policy grants.\n\n"
	     "Commands:");
	table_print(&lines);
	puts("\nisoctl COMMAND --help describes a command; isoctl --version prints the version.");
}
