/* Puts the result of a simulated open() (attempt.h) into words: a cause and a hint. It never changes the result. */
#pragma once

#include "base/alloc.h"
#include "diagnose/attempt.h"

struct cause {
	char *text;
	char *hint; /* NULL where the next step is an edit of the policy's lists, or there is none */
	struct digest expected, actual; /* of a skill's file that fails verification; either may be empty */
};

#define _cleanup_cause_ _cleanup_(cause_clear)

void cause_find(const struct attempt *attempt, struct cause *ret);
void cause_clear(struct cause *cause);

/* For cause_find(). Each returns whether the manifest, the list of digests or a skill accounts for the outcome. */
bool cause_in_manifest(const struct attempt *attempt, struct cause *ret);
bool cause_in_digests(const struct attempt *attempt, struct cause *ret);
bool cause_in_skills(const struct attempt *attempt, struct cause *ret);

/* Takes over `text`. Returns true. */
static inline bool cause_set(struct cause *cause, char *text, const char *hint)
{
	*cause = (struct cause){text, hint ? xstrdup(hint) : NULL};
	return true;
}
