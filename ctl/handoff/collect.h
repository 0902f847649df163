/*
 * `isoctl collect`: publishes the patch and message that a session left in its hand-off directory. The session's lock
 * is held throughout, so that the session cannot be reopened meanwhile.
 */
#pragma once

#include "session/session.h"

enum collect_mode {
	COLLECT_PUBLISH,
	COLLECT_DRY_RUN,
	COLLECT_DISCARD
};

/* {"commit","files","ref"}. The commit is null unless one has been published. */
int handoff_collect(struct registry *registry, const char *id, enum collect_mode mode, json_t **ret_result,
		    struct error *err);
