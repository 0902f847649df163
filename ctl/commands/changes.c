#include "cli/command.h"

const struct command command_changes = {
	.name = "changes",
	.usage = "ID [--diff] [--all]",
	.summary = "Show what a recorded session has added, modified and deleted",
	.details = "It compares the host with the originals that were saved, and works while the session runs. A "
		   "directory\n"
		   "that was added or deleted takes one line, and so does .git. --json has every path.",
	.flags = (const struct flag[]){{"diff", 0, NULL, "print a unified diff"},
				       {"all", 'a', NULL, "list every path, and include .git in a diff"},
				       {0}},
	.min_arguments = 1,
	.max_arguments = 1,
	.helper = "isoview-changes",
};
