/* Watching a session's refusals as they happen. */
#pragma once

#include "session/session.h"

/* Gets the lines that are new or whose count has grown, and the number past the log's limit. False stops following. */
typedef bool refusal_listener(void *data, const json_t *lines, json_int_t dropped);

/* Starts with the log so far, and returns when the session has ended. */
int session_follow(const struct session *session, refusal_listener *listener, void *data, struct error *err);
