/* What `status` and `list` say of a session: its view, joined with its latest generation. */
#pragma once

#include "session/session.h"

int session_status(const struct session *session, json_t **ret_status, struct error *err);
int registry_statuses(struct registry *registry, json_t **ret_statuses, struct error *err);
