/* Publishing what a session has left. All of it happens under the session's lock, so that it cannot open meanwhile. */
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
