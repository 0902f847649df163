/*
 * The decisions that depend on what the host has: `"existence": "shown"`, "only_new", and the way through a carve-out
 * to its exception. The session learns whether a name exists and whether it is a directory, and nothing more.
 */
#pragma once

#include "access/decide.h"

/* Whether a position that matches the path hides what exists there and beneath. */
bool existence_is_concealed(const struct decision *decision);
/* The way to a grant beneath a `scratch` is mounted from the view again, so there the scratch covers nothing. */
void existence_leave_scratch(const struct tree *tree, struct decision *decision);
/* Whether the decision, as made from names, gives way to what the host has. */
bool existence_decides(const struct tree *tree, const struct decision *decision);
/* Completes a decision that is ACCESS_UNKNOWN. HOST_INACCESSIBLE: the session's uid could not look there itself. */
void decide_with_host(struct decision *decision, enum host_kind found);
/* Whether the path is missing because the host lacks it, and not because a rule says so. */
bool decision_is_missing_on_host(const struct decision *decision);
