/* Looking at the host for decide_entry(). The view and `explain` both ask here. */
#pragma once

#include "access/entry.h"
#include "rules/rules.h"

/* `dir_fd` is the host directory that holds `name`, or the negative errno of opening it. See decision_needs_host(). */
void entry_probe(const struct rules *rules, const struct decision *decision, int dir_fd, const char *name,
		 struct view_entry *ret);
