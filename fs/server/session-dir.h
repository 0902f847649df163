/*
 * A session's directory in the runtime directory: its mount point `view` and its socket `control`. The directory is
 * also the session's lock. Whoever opens, changes or cleans up after the session holds flock() on it, and each process
 * that uses the view holds a read lock. Take it before any transaction on state.db.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

/* Process 1 of each sandbox on the view listens for `isoctl exec` on a socket whose name starts with this. */
#define SANDBOX_SOCKET_PREFIX "sandbox-"

/* Makes the directory `name` if it is missing. Returns a descriptor that holds its lock. */
int session_dir_lock(const char *runtime_dir, const char *name, struct error *err);
/* Drops the lock and keeps the descriptor open. Removes the directory if it is empty. */
void session_dir_unlock(int lock_fd, const char *runtime_dir, const char *name);
/* Removes the empty directories of sessions whose lock's holder was killed. */
void session_dir_sweep(const char *runtime_dir);

/* Marks the view as in use for as long as the descriptor is open. */
int session_dir_use(int lock_fd, struct error *err);
bool session_dir_is_used(int lock_fd);

char *session_dir_view_path(const char *runtime_dir, const char *id);
/* The path of the symlink to the isoviewd that takes over at a restart. */
char *session_dir_successor_path(const char *runtime_dir, const char *id);
int session_dir_listen(const char *runtime_dir, const char *id, struct error *err);
/* Returns the socket or a negative errno; -ESRCH when it is certain that no server is listening. */
int session_dir_connect(const char *runtime_dir, const char *id);
bool session_dir_is_served(const char *runtime_dir, const char *id);

/* The same for another socket than `control`. */
int session_dir_listen_at(const char *runtime_dir, const char *id, const char *name, struct error *err);
int session_dir_connect_at(const char *runtime_dir, const char *id, const char *name);
/* Appends the names of the sandboxes' sockets, those that a killed `run` has left included. */
int session_dir_list_sandboxes(const char *runtime_dir, const char *id, struct strings *out);
void session_dir_remove(const char *runtime_dir, const char *id, const char *name);

/* With the lock held and no server: removes the mount and everything else but the directory. */
int session_dir_clean(const char *runtime_dir, const char *id, struct error *err);
