/* Derives from a session's refusals a policy that would have allowed them. It only proposes: nothing is applied. */
#pragma once

#include "session/session.h"

struct suggestion {
	json_t *policy;   /* canonical, unless it extends a profile */
	json_t *added;    /* [[key, value]] */
	json_t *withheld; /* {path: why} */
	size_t probes;    /* routine probes that were passed over, and that `probes_too` would take up */
};

#define _cleanup_suggestion_ _cleanup_(suggestion_clear)

/* `ret` must be cleared after a failure too. */
int suggest_policy(const struct session *session, bool probes_too, struct suggestion *ret, struct error *err);
void suggestion_clear(struct suggestion *suggestion);
