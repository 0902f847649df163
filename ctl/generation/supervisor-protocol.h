/*
 * The protocol between `isoctl start` and isoview-supervisor, which is run as
 *
 *     isoview-supervisor RUNTIME_DIR/ ID
 *
 * The supervisor takes the supervisor lock, connects to the socket in the start lock's directory (start-lock.h), and
 * receives a launch request. So the command and its environment pass through neither tmux nor a file on disk, and if
 * `isoctl start` dies before sending the request, nothing is started. The supervisor replies with an error, or closes
 * the socket once the command runs.
 */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"
#include "pin/launcher.h"

/* How long a command has between SIGTERM and SIGKILL. */
#define STOP_GRACE (2 * SECOND)

struct launch_request {
	/* {"nonce","target","spec","state_dir","umask","argc"}. "target" is null outside tmux, "spec" if unisolated. */
	json_t *json;
	struct strings argv, environment;
	int directory_fd;
	/*
	 * The launcher's sealed memfd, or -1. If there is one, `json` also has "launcher" and "launcher_digest", and
	 * argv[0] is the launcher's path.
	 */
	int launcher_fd;
};

/* Sending adds this process's environment, working directory and umask. Both return a negative errno on failure. */
int launch_request_send(int socket_fd, json_t *json, const struct launcher *launcher, char *const *arguments);
int launch_request_receive(int socket_fd, struct launch_request *ret);

/*
 * The supervisor lock is an fcntl() lock for the session id. F_GETLK gives its holder's pid, so a supervisor can be
 * found before it has committed, and after state.db is lost. The kernel drops the lock when this process exits, or
 * closes any descriptor of the runtime directory.
 */
int supervisor_lock_acquire(const char *runtime_dir, const char *id);
/* The pid of a supervisor that holds the lock, 0 for none, or a negative errno. */
int supervisor_lock_holder(const char *runtime_dir, const char *id);
