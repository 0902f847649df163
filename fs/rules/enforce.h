/* A bind is mounted outside the view, where no rule applies. This finds the policies in which that would matter. */
#pragma once

#include "rules/rules.h"

int rules_check_enforceable(const struct rules *rules, struct error *err);
