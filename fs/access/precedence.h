/* Which of the rules that match a path wins: "Precedence" in docs/policy.md. For decide.c. */
#pragma once

#include "access/decide.h"

/* It refuses a path that a decision has no room for. */
extern const struct rule rule_too_wide;

/* Takes the rules that match at this depth into the decision. */
void choose_rule(const struct tree *tree, struct decision *decision);
/* Whether an exception could match beneath the path, and would then leave a grant to win. */
bool leads_to_excepted_grant(const struct tree *tree, const struct decision *decision);
