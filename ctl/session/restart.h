/*
 * Hands a live view to a newly installed isoviewd without unmounting it. The new program is test-run first, because a
 * view handed to one that cannot start is lost.
 */
#pragma once

#include "session/session.h"

/* The isoviewd that belongs to this isoctl, once it has been seen to run. */
struct successor {
	char *program;
	json_int_t layout; /* of the state that a view's servers share */
};

int successor_find(struct successor *ret, struct error *err);
/* With the session's lock held. Returns once the new server answers; session->server is then its description. */
int session_restart(struct session *session, const struct successor *successor, struct error *err);
