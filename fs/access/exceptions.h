/* The "except" of a carve-out: which rules it cancels on a path. */
#pragma once

#include "access/decide.h"

/* Adds the rules that match at this depth to decision->matches. Returns how many are exceptions, or -1 for no room. */
int exceptions_record_matches(struct decision *decision);
/* Whether one of the rule's exceptions has matched the path or a directory above it. */
bool exceptions_cancel(const struct decision *decision, const struct rule *rule);
/* An exception of the covering rule that could match beneath the path, or NULL. */
const struct rule *exceptions_find_beneath(const struct tree *tree, const struct decision *decision);
/* Whether something beneath `one` could be excepted that would not be beneath `other`. */
bool exceptions_reach_further(const struct decision *one, const struct decision *other);
