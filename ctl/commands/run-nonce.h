/*
 * run --nonce: commits a pending generation once the sandbox is set up, and ends it when the command exits. The command
 * does not start unless the commit succeeded.
 */
#pragma once

#include "cli/command.h"
#include "generation/generation.h"
#include "sandbox/sandbox.h"

struct run_nonce {
	struct session *session;
	struct commit_request proof;
	bool committed;
};

/* Checks that the generation is pending, and sets command->before_start. Does nothing without --nonce. */
int run_nonce_prepare(struct call *call, struct session *session, const struct spec *spec,
		      const struct launcher *launcher, struct sandbox_command *command, struct run_nonce *ret);
/* Records the exit, and returns `status`, the result of sandbox_run(). */
int run_nonce_finish(const struct run_nonce *nonce, int status);
