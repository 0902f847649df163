/*
 * A session under `wrap`: one record and one log, and a view for each call of bubblewrap. It is open while any of them
 * is served. A view adds its refusals to state.db when it ends, so the log is what state.db has and what the open ones
 * have.
 */
#pragma once

#include "session/session.h"

/* With the session's lock held: removes what views whose servers were killed have left. */
int wrapped_sweep(const struct session *session, struct error *err);
/* With the session's lock held: ends every view. Their sandboxes get ENOTCONN. */
int wrapped_close(struct session *session, bool force, struct error *err);
/* Sends `request` to each view that is open, and appends the replies. Returns how many ended before they could answer.
 */
int wrapped_ask_all(const struct session *session, const struct strings *views, json_t *request, json_t *replies,
		    struct error *err);
/* Appends the names of the views that are open. */
void wrapped_list_open(const struct session *session, struct strings *out);
