/* From a session's refusals to a policy that would have allowed them. Nothing is applied. */
#pragma once

#include "session/session.h"

struct suggestion {
	json_t *policy;   /* canonical */
	json_t *added;    /* [[key, pattern]] */
	json_t *withheld; /* {path: why} */
};

#define _cleanup_suggestion_ _cleanup_(suggestion_clear)

/* `ret` must be cleared after a failure too. */
int suggest_policy(const struct session *session, struct suggestion *ret, struct error *err);
void suggestion_clear(struct suggestion *suggestion);
