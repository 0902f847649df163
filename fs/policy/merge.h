/*
 * Lays the layers of a policy over each other: lists are joined, objects are merged, and of single values the later
 * wins. It also keeps what the digest is taken of, in which a shipped profile stands for whatever it holds today.
 */
#pragma once

#include "base/json.h"

struct merge {
	json_t *keys;  /* of all layers so far */
	json_t *steps; /* in order: {"profile","variables"}, or the merged keys of the layers between two profiles */
};

struct merge merge_new(void);
void merge_clear(struct merge *merge);

/* `keys` is from policy_expand(). */
void merge_add_keys(struct merge *merge, json_t *keys, bool in_profile);
/* Follows the keys of that profile. `variables` holds the values that it used. */
void merge_add_profile(struct merge *merge, const char *name, json_t *variables);
/* `policy` is the canonical form of merge->keys. */
json_t *merge_identity(const struct merge *merge, json_t *policy);
