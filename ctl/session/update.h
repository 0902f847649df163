/*
 * Replaces or amends the policy of an open view. state.db is written before the server is told, so a failed write
 * changes nothing.
 */
#pragma once

#include "policy/load.h"
#include "session/amendments.h"
#include "session/session.h"

/*
 * With the session's lock held. It changes the whole policy or nothing, and returns once the kernel has dropped what is
 * revoked. The report is the output of `isoctl update --json`; its "notes" say what became of the amendments.
 */
int session_update(struct session *session, const struct loaded_policy *loaded, json_t **ret_report,
		   struct rules **ret_rules, struct error *err);
/* The same for one amendment. The report is the output of `isoctl grant --json`, with "notes" left empty. */
int session_amend(struct session *session, struct amendment amendment, json_t **ret_report, struct rules **ret_rules,
		  struct error *err);
/* Whether the open view could change to `spec`. It changes nothing. */
int session_check_change(const struct session *session, const struct spec *spec, struct rules **ret_rules,
			 struct error *err);
/* With the lock held: puts `generation` into /.isoview/session.json, for a view opened before that generation began. */
void session_show_generation(struct session *session, json_int_t generation);
