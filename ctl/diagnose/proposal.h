/* The grants that `isoctl suggest` has chosen, and how they enter a policy. A grant that another covers is dropped. */
#pragma once

#include "diagnose/suggest-filter.h"
#include "diagnose/suggest.h"

struct proposal {
	struct suggest_filter filter;
	json_t *read, *write; /* sets of paths */
	json_t *temporary;    /* {pattern: a path that it matches}, to be granted for writing */
	bool show_existence;
};

/* Whether a proposed grant lies strictly beneath `directory`. */
bool proposal_leads_through(const struct proposal *proposal, const char *directory);
/* Edits `policy`, and lists each addition in `out`. */
void proposal_apply(const struct proposal *proposal, json_t *policy, struct suggestion *out);
