/*
 * Loads a policy from its layers: what it extends, in order, then its own keys, then the command line's. Each layer is
 * expanded where it was written, so that its relative paths start at its own directory.
 */
#pragma once

#include "policy/policy.h"

#define POLICY_DEPTH_LIMIT 16
#define POLICY_FILE_LIMIT 256

struct policy_request {
	const char *file;             /* may be NULL */
	struct buffer *text;          /* the file's content, which is overwritten; NULL to read the file */
	json_t *extends;              /* a list to add to the file's "extends"; may be NULL */
	json_t *additions;            /* keys that are laid over the file's; may be NULL */
	struct pattern_origin origin; /* its directory is that of `text`, `extends` and `additions` */
	json_t *defaults;             /* keys that lie beneath every layer; may be NULL */
};

struct loaded_policy {
	json_t *policy;   /* canonical */
	json_t *identity; /* what policy_digest() is taken of: `policy`, unless that extends a shipped profile */
	json_t *source;   /* the spec's members "policy_file", "policy_files", "extends", "variables" and "layers" */
};

#define _cleanup_loaded_policy_ _cleanup_(loaded_policy_clear)

/* An empty request gives the policy that grants nothing. */
int policy_load(const struct policy_request *request, struct loaded_policy *ret, struct error *err);
void loaded_policy_clear(struct loaded_policy *loaded);
