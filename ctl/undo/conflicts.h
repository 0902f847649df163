/* What `undo` is to take back, and what stands in its way. Nothing here changes the host. */
#pragma once

#include "undo/survey.h"

/* Selects the changed names at or beneath `paths`, or all if there are none. Returns how many files it leaves out
 * because they were added to a git object store. */
size_t conflicts_select(struct survey *survey, const struct strings *paths);
/* Adds the paths that someone else has changed, of those that `undo` would touch. */
void conflicts_find(const struct survey *survey, struct strings *out);
/* Whether the name's original is gone, from the host or from the record, which takes someone else. */
bool conflicts_is_lost(const struct survey *survey, const struct history_name *name);
