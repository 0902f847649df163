/* The child of isoview-supervisor. It commits the generation, then execs the command or runs it in a sandbox. */
#pragma once

#include "generation/supervisor-protocol.h"

struct supervisor_job {
	const char *id;
	struct launch_request launch;
	int socket_fd; /* to isoctl start */
	pid_t supervisor;
	char *cgroup; /* NULL for none */
};

/* Returns the exit status. Does not return if it execs an unisolated command. */
int supervisor_child_main(struct supervisor_job *job);
