/*
 * A session as isoctl sees it: its record in state.db, joined with what its server reports. Where the two disagree
 * about the policy, the running server wins.
 */
#pragma once

#include "rules/rules.h"
#include "session/dirs.h"
#include "store/sessions.h"

/* The directories and the open state file: what every command that deals with sessions starts from. */
struct registry {
	struct dirs dirs;
	struct store *store;
};

#define _cleanup_registry_ _cleanup_(registry_close)

int registry_open(struct registry *ret, struct error *err);
void registry_close(struct registry *registry);

enum session_state {
	SESSION_UNKNOWN,
	SESSION_CLOSED,
	SESSION_DEAD,
	SESSION_OPEN
};

struct session {
	struct registry *registry;
	const char *id;
	enum session_state state;
	json_t *record; /* NULL while it is unknown */
	json_t *server; /* NULL unless it is open */
	struct spec spec;
	char *runtime_dir; /* the one that it was opened in, unless it is closed */
	char *view_name;   /* as in the spec. Of a session under `wrap`, that of one of its views. */
	int lock_fd;
	bool log_unsaved; /* a server that this process started has ended without saving its log */
	bool locked;
};

#define SESSION_INIT                                                                                                   \
	{                                                                                                              \
		.lock_fd = -1                                                                                          \
	}
#define _cleanup_session_ _cleanup_(session_clear)

/* `ret` starts as SESSION_INIT, and must be cleared after a failure too. SESSION_NOT_FOUND for an unknown id. */
int session_get(struct registry *registry, const char *id, struct session *ret, struct error *err);
/* Like session_get(), but takes the session's lock (server/session-dir.h). An unknown id is no error here. */
int session_lock(struct registry *registry, const char *id, struct session *ret, struct error *err);
/* Like session_lock(), but does not ask the server, which may be stuck. An open session then shows as dead. */
int session_lock_record(struct registry *registry, const char *id, struct session *ret, struct error *err);
void session_unlock(struct session *session);
void session_clear(struct session *session);

/* Under `wrap` a session has a view for each call. This appends the names of those in the runtime directory. */
void session_list_views(const struct session *session, struct strings *out);
/* A name for another one. */
char *session_new_view_name(const char *id);

int session_require_open(const struct session *session, struct error *err);
const char *session_state_name(enum session_state state);

/*
 * Sends `request` to the server, and again if a worker dies while handling it. Takes ownership of `request`. Fails with
 * SESSION_NOT_OPEN if there is no server.
 */
int session_ask(const struct session *session, json_t *request, json_t **ret_reply, struct error *err);
/* A pidfd of its keeper, which becomes readable when the view has ended. */
int session_watch_keeper(const struct session *session, struct error *err);
/* Ends the keeper, if it lives, and waits. `lend_lock` is for one that needs the session's lock to clean up. */
int session_end_keeper(struct session *session, bool lend_lock, struct error *err);
