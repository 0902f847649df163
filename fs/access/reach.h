/* How far rules reach: the questions that are asked while a tree is built, and before a session starts. */
#pragma once

#include <stddef.h>

#include "access/decide.h"

/* Whether a grant's path may go through this link. `writable` is a tree of all that any session can write. */
bool link_is_trusted(const struct tree *writable, const struct position *link);
/* Whether a rule that is not a deny wins anywhere. `start` is where its path leads before the first wildcard. */
bool rule_can_win(const struct tree *tree, const struct rule *rule, const struct position *start);
/* The deepest of the `within` roots that holds the skill, or NULL if the skill must be refused. */
const struct position *skill_find_within(struct position *const *roots, size_t count, const struct position *skill);
/* A write grant that covers the path or could match beneath it, or NULL. */
const struct rule *decision_find_writer(const struct decision *decision);

/* A `bind` or `scratch`, which the sandbox mounts over the view. */
struct native {
	const struct rule *rule;
	struct position *position;
	struct position *source; /* where a bind's "from" leads; without one, `position` */
	bool writable, unfiltered;
	bool blocked; /* its path or its source goes through a link that a session could have written */
};

/* The one directory of sysfs that may be bound, read-only. Programs size their thread pools from it. */
#define CPU_TOPOLOGY "/sys/devices/system/cpu"

bool position_is_cpu_topology(const struct position *position);

/*
 * A rule that would not hold inside the bind, or NULL. `is_own_file`: its source is the session's manifest or store.
 * `ret_excusable`: "unfiltered" would make the bind acceptable.
 */
const struct rule *bind_find_defeated(const struct tree *tree, const struct native *bind, bool is_own_file,
				      bool *ret_excusable);
/* A rule for the host's own files at or beneath the bind's path, where its "from" puts other files; or NULL. */
const struct rule *bind_find_displaced(const struct native *bind);
