/*
 * Grafting a view onto a root that is not the view: a container's image, or systemd's empty one. Each graft is as high
 * up as it can be without hiding what the image needs, so that refusals, and grants made later, show beneath it.
 */
#pragma once

#include "sandbox/layout.h"

/* With `keep_system`, the root has system directories of its own. `notes` gets what could not be grafted, and why. */
int graft_plan(struct rules *rules, const char *view, bool keep_system, struct layout *ret, struct strings *notes,
	       struct error *err);
/* The last step at or above `path`, or NULL where the root's own files show. */
const struct step *graft_over(const struct layout *layout, const char *path);
