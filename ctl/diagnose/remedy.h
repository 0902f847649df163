/*
 * Finds the smallest edit of a policy that allows a refused open(). An edit is proposed only if the simulated open()
 * gets past the policy with it.
 */
#pragma once

#include "diagnose/attempt.h"

/* [{"action","key","value"}]; empty if the policy is not in the way, or no edit of it would do. */
json_t *remedy_find(const struct attempt *attempt);
