/* The command itself is in bundle-main.c, a program of its own. */
#include "cli/command.h"

const struct command command_bundle = {
	.name = "bundle",
	.usage = "[ID] -o FILE.tar.gz [--yes] [--full-paths]",
	.summary = "Write an archive to send to support, with private names masked",
	.details =
		"It lists the files and asks first. With an ID it holds nothing of other sessions. It never holds the\n"
		"contents of files, the values of variables, or the arguments of commands.",
	.flags = (const struct flag[]){{"output", 'o', "FILE", "the archive to write", .required = true},
				       {"yes", 'y', NULL, "do not ask"},
				       {"full-paths", 0, NULL, "leave paths and names as they are"},
				       {0}},
	.max_arguments = 1,
	.runs_on_any_kernel = true,
	.helper = "isoview-bundle",
};
