/* Reads and follows a session's refusal log. Following polls the server, so a stalled reader cannot block the view. */
#pragma once

#include "session/session.h"

/* {"refusals","dropped"}: from the server if there is one, else from state.db. */
int session_refusals(const struct session *session, int64_t since_ms, json_t **ret_log, struct error *err);
/* Logs a program on PATH that the view hides. The view cannot: it refuses the directory, and never sees the name. */
int session_log_program(const struct session *session, const char *path, struct error *err);

/* Gets the lines that are new or whose count has grown, and the number past the log's limit. False stops following. */
typedef bool refusal_listener(void *data, const json_t *lines, json_int_t dropped);

/* Starts with the log so far, and returns when the session has ended. */
int session_follow(const struct session *session, refusal_listener *listener, void *data, struct error *err);
