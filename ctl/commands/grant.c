#include "commands/amend.h"

static int grant_path(struct call *call)
{
	return amend_session(call, call_option(call, "write") ? "write" : "read");
}

const struct command command_grant = {
	.name = "grant",
	.usage = "ID PATH [--write]",
	.summary = "Let a running session open one more path",
	.details =
		"PATH is literal, and includes all that lies beneath it. The grant ends with the session, and leaves\n"
		"the policy's digest alone. It does not open what the policy denies, nor another session's files.",
	.flags = (const struct flag[]){{"write", 'w', NULL, "allow writing too"}, {0}},
	.min_arguments = 2,
	.max_arguments = 2,
	.sessions = SESSIONS_OPEN,
	.run = grant_path,
};
