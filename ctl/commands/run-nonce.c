#include "commands/run-nonce.h"

#include "commands/want-flags.h"

static int commit(void *data, pid_t pid, struct error *err)
{
	struct run_nonce *nonce = data;

	nonce->committed = generation_commit_process(nonce->session, nonce->proof, pid, getpid(), err) == 0;
	return nonce->committed ? 0 : -1;
}

int run_nonce_prepare(struct call *call, struct session *session, const struct spec *spec,
		      const struct launcher *launcher, struct sandbox_command *command, struct run_nonce *ret)
{
	*ret = (struct run_nonce){session,
				  {call_option(call, "nonce"), spec->digest,
				   .launcher = launcher ? launcher->name : NULL,
				   .launcher_digest = launcher ? launcher->digest.hex : NULL}};
	if (target_from_flags(call, &ret->proof.target) < 0)
		return -1;
	if (!ret->proof.nonce)
		return ret->proof.target ? call_usage(call, "--target needs --nonce") : 0;
	if (!call_option(call, "session"))
		return call_usage(call, "--nonce needs --session");
	command->before_start = commit;
	command->data = ret;
	return generation_find_pending(session->registry->store, session->id, &ret->proof, NULL, &call->err);
}

int run_nonce_finish(const struct run_nonce *nonce, int status)
{
	_cleanup_error_ struct error ignored = {0};

	/* This only completes the history, so a failure is ignored: the generation ended with its process. */
	if (nonce->committed)
		generation_end(nonce->session->registry->store, nonce->session->id, nonce->proof.nonce, "exited",
			       status, &ignored);
	return status;
}
