/* Following the links in a rule's path. Each position is looked up on the host once, and remembers what was there. */
#pragma once

#include "rules/rules.h"

#define LINK_LIMIT 40

struct resolution {
	struct position *position; /* where the part before the first wildcard leads */
	char *rest;                /* the pattern from there on */
	bool blocked;              /* a link was not followed, or the path leads nowhere */
	size_t link_count;
	struct passed_link {
		struct position *position;
		char *rest; /* the path that was still to go */
	} * links;
};

enum following {
	FOLLOW_TRUSTED, /* for grants: stops at a link that a session could have written */
	FOLLOW_ALL,     /* for carve-outs */
};

/* `pattern` has no ${session} left in it. */
void resolve_pattern(struct rules *rules, const char *pattern, enum following following, struct resolution *ret);
void resolve_path(struct rules *rules, const char *path, enum following following, struct resolution *ret);
void resolution_clear(struct resolution *resolution);
