/* The child of isoview-supervisor: it commits the generation, and is or runs the command. */
#pragma once

#include "generation/order.h"

struct supervised {
	const char *id;
	struct order order;
	int socket_fd; /* to isoctl start */
	pid_t supervisor;
	char *cgroup; /* NULL for none */
};

/* Returns the exit status, unless it has become the command. */
int supervised_main(struct supervised *job);
