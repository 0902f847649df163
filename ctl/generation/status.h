/* What `status` and `list` say of a session: its view, joined with its latest generation. */
#pragma once

#include "session/session.h"

struct status_request {
	bool only_open;
	bool skips_closed_manifests; /* a closed session that has a manifest gets null for it and for "skills" */
};

int session_status(const struct session *session, json_t **ret_status, struct error *err);
int registry_statuses(struct registry *registry, struct status_request request, json_t **ret_statuses,
		      struct error *err);
