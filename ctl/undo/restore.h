/*
 * The steps of `undo`, each on one name. It acts with the operator's rights on paths that a session chose, so a step
 * opens its directory from the root through no link, holds it, and changes only a file that it has opened and
 * recognised. Each is logged before and after as a session's change is, which is why `undo` can be run again.
 *
 * They return a negative errno; -ESTALE if someone has changed the name since the survey.
 */
#pragma once

#include "undo/survey.h"

/* Only logs what is there. */
int restore_note(struct survey *survey, struct history_name *name);
/* Lets the owner search and write a directory. */
int restore_unlock(struct survey *survey, struct history_name *name);
/* Renames the original back, if it is at a name that it has to leave and nothing that is wanted is in its way. */
int restore_move(struct survey *survey, struct history_name *name);
/* Removes what is there, unless it is what belongs there. A file that belongs elsewhere is saved first. */
int restore_clear(struct survey *survey, struct history_name *name);
/* Puts the original there. A directory gets mode 0700. */
int restore_fill(struct survey *survey, struct history_name *name);
/* Gives a directory this mode and, if it is selected, its first owner and time. */
int restore_directory(struct survey *survey, struct history_name *name, uint32_t mode);
