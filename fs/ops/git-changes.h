/* Refuses, and logs, what git may be doing only because the view hides something. See access/git-guard.h. */
#pragma once

#include "ops/changes.h"

/* For a name that is about to be unlinked or renamed away. */
int change_guard_removal(fuse_req_t req, const struct change *change);
/* For both ends of a rename. */
int change_guard_rename(fuse_req_t req, const struct change *from, const struct change *to);
