/* run --nonce: commits a generation when the sandbox stands, and ends it with the command. */
#pragma once

#include "cli/command.h"
#include "generation/generation.h"
#include "sandbox/sandbox.h"

struct run_nonce {
	struct session *session;
	struct commit_request proof;
	bool committed;
};

/* Without --nonce, it does nothing. Otherwise it checks the record, and hooks into `command`. */
int run_nonce_prepare(struct call *call, struct session *session, const struct spec *spec,
		      const struct launcher *launcher, struct sandbox_command *command, struct run_nonce *ret);
/* Returns `status`, which is that of sandbox_run(). */
int run_nonce_finish(const struct run_nonce *nonce, int status);
