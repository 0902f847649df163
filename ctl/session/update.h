/* Changing the policy of a view that is open. */
#pragma once

#include "session/session.h"

/*
 * With the session's lock held. It changes the whole policy or nothing, and returns once the kernel has dropped what is
 * revoked. The report is the output of `isoctl update --json`, with "notes" left empty.
 */
int session_update(struct session *session, json_t *policy, const char *policy_file, json_t **ret_report,
		   struct rules **ret_rules, struct error *err);
/* With the lock held: puts the number into /.isoview/session.json of a view that was opened before it had begun. */
void session_show_generation(struct session *session, json_int_t generation);
