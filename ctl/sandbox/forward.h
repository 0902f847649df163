/*
 * network.forward. A socket stays in the network namespace in which it was made, so one child of isoctl, outside the
 * sandbox, can accept on sockets of the sandbox's network and connect in the host's. Nothing else joins the two, and
 * the sandbox has no say in where a connection goes. That child ends with the sandbox, or with isoctl.
 */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "base/error.h"

struct forwarder {
	pid_t pid; /* 0 if there is none */
	int control_fd;
};

/* Does nothing if the policy forwards nothing. `inside` is a process of the sandbox, before the command has started. */
int forwarder_start(const json_t *policy, pid_t inside, struct forwarder *ret, struct error *err);
/* Once the sandbox has ended. Waits until what it has sent is delivered, for a few seconds at most. */
void forwarder_stop(struct forwarder *forwarder);
