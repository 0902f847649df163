/*
 * Rules match names exactly, and some filesystems do not. There, a name is refused if the host could take it for
 * another name that a rule restricts.
 */
#pragma once

#include "access/decide.h"

/* Whether a rule at or beneath the position allows less than a grant around it might. */
bool position_restricts(const struct position *position);
/* Whether `name` could be such another spelling, for a child of `parent` whose decision is `child`. */
bool spelling_is_doubtful(const struct tree *tree, const struct decision *parent, const char *name,
			  const struct decision *child);
/* Refuses the path and all beneath it, because its directory does ignore case. */
void spelling_refuse(struct decision *decision);
bool decision_is_other_spelling(const struct decision *decision);
