/* Taking back the selected names of a survey. The caller holds the session's lock, and no view of it is open. */
#pragma once

#include "undo/survey.h"

/* UNDO_CONFLICT, with every path, if someone else has changed what would be touched. */
int undo_check(const struct survey *survey, struct error *err);
/* Does all that it can. With `force`, what it has to leave as someone else made it is added to `out_kept`. */
int undo_apply(struct survey *survey, bool force, struct strings *out_kept, struct error *err);
