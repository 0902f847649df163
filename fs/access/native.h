/* Whether a sandbox may mount a directory past the view, where nothing is filtered or logged. */
#pragma once

#include "access/decide.h"

/* The rule that asks for a native mount of this very path, or NULL. */
const struct rule *decision_find_native(const struct decision *decision);
/*
 * Whether no rule would be lost in the directory, apart from the carve-outs that start with `**`. `wish` is what
 * decision_find_native() gave.
 */
bool decision_allows_native(const struct tree *tree, const struct decision *decision, const struct rule *wish);
