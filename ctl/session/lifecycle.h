/*
 * Opens and closes a session's view. The session is recorded in state.db before its server gets the FUSE connection,
 * and opening and cleaning up happen under the session's lock (server/session-dir.h).
 */
#pragma once

#include "policy/load.h"
#include "session/session.h"

#define LOG_UNSAVED "the latest refusals of session %s are lost, because its server could not save them"

/* The spec for a session that is about to open under that policy, with this process's environment. */
int session_make_spec(const struct dirs *dirs, const char *id, const struct loaded_policy *loaded, struct spec *ret,
		      struct error *err);
/* Validates a spec before anything starts. `ret_rules` may be NULL. */
int session_check_spec(const struct spec *spec, struct rules **ret_rules, struct error *err);

/* Fails if the session has a view that state.db does not know. */
int session_check_known(const struct session *session, struct error *err);

/* A server that has been started, and waits for its mount. */
struct launch {
	int socket_fd; /* the view of a `run` ends when this is closed */
	pid_t pid;     /* 0 if it is not our child */
	char *view;
	char instance[33];
};

#define LAUNCH_INIT                                                                                                    \
	{                                                                                                              \
		.socket_fd = -1                                                                                        \
	}

/*
 * With the lock held and the session not open: clears what a dead view left, records the session, and starts its
 * server. The connection then goes to launch->socket_fd with message_send_fd(). Always end with session_launch_end().
 * `rules` are those of `spec`, and may be NULL if it has no "private".
 */
int session_launch(struct session *session, struct spec *spec, const struct rules *rules, struct launch *launch,
		   struct error *err);
/* Only the start of the server, which then waits for its view. */
int session_start_server(const struct spec *spec, struct launch *launch, struct error *err);
int session_launch_wait(struct launch *launch, struct error *err);
/* Unless `keep`, ends the view and leaves nothing of it. Drops the lock. */
void session_launch_end(struct session *session, struct launch *launch, bool keep);

/* Opens a view on the host, unless it is open already under the same policy. */
int session_open(struct session *session, struct spec *spec, struct error *err);
/* For a session that is open: fails unless a process with this digest may use its view. */
int session_check_joinable(const struct session *session, const char *digest, struct error *err);
/* Returns 1 if the view has ended without saving its log. */
int session_close(struct registry *registry, const char *id, bool force, struct error *err);
