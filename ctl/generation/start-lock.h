/*
 * The start lock makes `isoctl start` and `isoctl stop` of one session take turns. It is flock() on the directory
 * .start-ID in the runtime directory. Take it before the session's own lock (server/session-dir.h).
 */
#pragma once

#include "base/error.h"

struct start_lock {
	const char *runtime_dir;
	char *name; /* NULL unless it is held */
	int fd;
};

#define _cleanup_start_lock_ _cleanup_(start_lock_release)

/* The name of the lock's directory. No session id can have this name. */
char *start_lock_name(const char *id);
int start_lock_acquire(const char *runtime_dir, const char *id, struct start_lock *ret, struct error *err);
void start_lock_release(struct start_lock *lock);
