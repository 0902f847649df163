#include "commands/amend.h"

static int revoke_path(struct call *call)
{
	return amend_session(call, "deny");
}

const struct command command_revoke = {
	.name = "revoke",
	.usage = "ID PATH",
	.summary = "Refuse a running session a path",
	.details = "PATH is literal, and includes all that lies beneath it. When this returns it is refused, also "
		   "through\n"
		   "descriptors that are open; what keeps its access is named. isoctl grant ID PATH lifts it.",
	.min_arguments = 2,
	.max_arguments = 2,
	.sessions = SESSIONS_OPEN,
	.run = revoke_path,
};
