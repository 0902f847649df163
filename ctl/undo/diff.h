/* A unified diff of one path, from libgit2. Only isoview-changes links this. */
#pragma once

#include "undo/survey.h"

/* Appends lines that are safe on a terminal: control characters other than the tab read \xNN. */
void diff_name(const struct survey *survey, const struct history_name *name, struct strings *out);
