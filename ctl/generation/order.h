/*
 * Between `isoctl start` and isoview-supervisor, which is started as
 *
 *     isoview-supervisor RUNTIME_DIR/ ID
 *
 * It claims the session's name, connects to the socket in start's lock directory, and gets its order there. So the
 * command and its environment pass through neither tmux nor a file, and a supervisor whose start has died before that
 * starts nothing. It answers with an error, or closes the socket once the command runs.
 */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"
#include "pin/launcher.h"

/* How long a command has between SIGTERM and SIGKILL. */
#define STOP_GRACE (2 * SECOND)

struct order {
	/* {"nonce","target","spec","state_dir","umask","argc"}; no target or spec is null */
	json_t *json;
	struct strings argv, environment;
	int directory_fd;
	/* The copy that start has hashed, or -1. With one, `json` has "launcher" and "launcher_digest", and argv[0] is
	 * its path. */
	int launcher_fd;
};

/* What start and stop hold throughout. It is taken before the session's own lock. */
struct order_lock {
	const char *runtime_dir;
	char *name; /* NULL unless it is held */
	int fd;
};

#define _cleanup_order_lock_ _cleanup_(order_unlock)

/* Its entry in the runtime directory. No session id can have this name. */
char *order_lock_name(const char *id);
int order_lock(const char *runtime_dir, const char *id, struct order_lock *ret, struct error *err);
void order_unlock(struct order_lock *lock);

/* Adds this process's environment, working directory and umask. Both return a negative errno on failure. */
int order_send(int socket_fd, json_t *json, const struct launcher *launcher, char *const *arguments);
int order_receive(int socket_fd, struct order *ret);

/*
 * The name is a lock that the kernel holds for a supervisor, so that it is found before its commit and after state.db
 * is lost. It lasts until this process ends, or closes any descriptor of the runtime directory.
 */
int order_claim_name(const char *runtime_dir, const char *id);
/* The pid of a supervisor that has claimed the name, 0 for none, or a negative errno. */
int order_find_claimant(const char *runtime_dir, const char *id);
