/*
 * Plans the bind mounts that put parts of a view into a root that is not the view: a container's image, or systemd's
 * empty root. Each mount is as near to / as it can be without hiding what the image needs, so that the view still
 * handles refusals, and later grants, beneath it.
 */
#pragma once

#include "sandbox/layout.h"

/* With `keep_system`, the root has system directories of its own. `notes` gets what was left out, and why. */
int container_layout_plan(struct rules *rules, const char *view, bool keep_system, struct layout *ret,
			  struct strings *notes, struct error *err);
