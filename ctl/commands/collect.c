#include "cli/command.h"
#include "session/handoff-terms.h"

const struct command command_collect = {
	.name = "collect",
	.usage = "ID [--dry-run | --discard]",
	.summary = "Check the change that a session has left, and commit it",
	.details = "It applies change.patch to the commit that was stored when the session opened, judges the result,\n"
		   "and moves the ref. Nothing of the session's is run. Repeated, it prints the same commit.",
	.flags = (const struct flag[]){{"dry-run", 0, NULL, "give the verdict, and write nothing"},
				       {"discard", 0, NULL, "forget the hand-off without publishing it"},
				       {0}},
	.min_arguments = 1,
	.max_arguments = 1,
	.sessions = SESSIONS_WITH_HANDOFF,
	.helper = HANDOFF_PROGRAM,
};
