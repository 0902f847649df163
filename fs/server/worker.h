/* The process that answers a view's requests. It holds nothing that its successor cannot find in shared memory. */
#pragma once

#include "nodes/shared.h"
#include "policy/spec.h"

/* Exit statuses. Any other end is a crash. */
enum {
	WORKER_UNMOUNTED = 20,
	WORKER_FAILED
};

int worker_main(struct shared *shared);

/* The spec in force. */
int worker_load_spec(const struct shared *shared, struct spec *ret_spec);
