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

/* A path that bubblewrap's command line binds, under `wrap`. */
struct bound_path {
	bool writable;
	bool skips_anywhere;  /* a carve-out that starts with `**` need not apply in it */
	bool only_carve_outs; /* what the policy grants there does not matter */
	bool is_file;
};

/* A rule of the policy, at or beneath the decided path, that would be lost if that were mounted past the view. */
const struct rule *decision_find_lost(const struct tree *tree, const struct decision *decision,
				      struct bound_path bound);
