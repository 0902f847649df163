/* The smallest edit of a policy that allows a refused open(). It is tried before it is proposed. */
#pragma once

#include "diagnose/attempt.h"

/* [{"action","key","value"}]; empty if the policy is not in the way, or no edit of it would do. */
json_t *remedy_find(const struct attempt *attempt);
