/* The names that the base profile calls absent, because programs look for them and stop at a refusal. For decide.c. */
#pragma once

#include "access/decide.h"

/* `in_ancestor`: the name's parent is on the way to a grant. */
void apply_base_absence(const struct tree *tree, bool in_ancestor, const char *name, struct decision *decision);
