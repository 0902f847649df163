/* The entries of "session_db.tables" that select rows through another table: {"column", "references"}. */
#pragma once

#include <jansson.h>

#define REFERENCE_DEPTH_LIMIT 64

/*
 * The key of `tables` that starts the rule's "TABLE.COLUMN"; the longest, since names may hold dots. NULL if there is
 * none, or if the rule is no reference. The column is what follows that key and the dot.
 */
const char *reference_table(const json_t *tables, const json_t *rule);
/* How many references lead from `rule` to one that is none. -1 for a cycle, or past REFERENCE_DEPTH_LIMIT. */
int reference_depth(const json_t *tables, const json_t *rule);
