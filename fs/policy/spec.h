/*
 * Everything that a view is made from: a canonical policy, and the environment in which it was opened. It is one JSON
 * object, which is stored with the session and handed to its server; the other members point into it.
 */
#pragma once

#include "policy/policy.h"

struct spec {
	json_t *json;
	json_t *members; /* keeps what the fields below point into: several specs share `json`, and may change it */
	json_t *policy;
	const char *session, *digest;
	const char *policy_file;             /* NULL for a policy made of flags alone */
	const char *home, *search_path;      /* HOME and PATH as the session gets them; either may be NULL */
	const char *state_dir, *runtime_dir; /* without links */
	bool shared;                         /* made by `open`: mounted on the host, and others can join it */
	bool learn;                          /* mounted writable, so that refused writes reach the log */
	/*
	 * Set for one call of bubblewrap under `wrap`: {"view", "mount_points", "writable", "policy"}, the last without
	 * what the command line adds. Such a view lasts until it is unmounted, and its session can have several at
	 * once.
	 */
	json_t *wrap;
	const char *view_name; /* of its runtime and private directories: the session's id, unless `wrap` is set */
};

/* In the state directory, with a directory for each session. */
#define PRIVATE_DIRECTORY "private"

#define _cleanup_spec_ _cleanup_(spec_clear)

/* Takes a reference of its own. -EBADMSG if a member is missing. */
int spec_from_json(json_t *json, struct spec *ret_spec);
/* The same session under another policy. */
void spec_with_policy(const struct spec *spec, json_t *policy, const char *digest, const char *policy_file,
		      struct spec *ret_spec);
/* Where the session's private files are kept. */
char *spec_private_dir(const struct spec *spec);
bool spec_mounts_writable(const struct spec *spec);
/* Whether to mount with default_permissions. Otherwise the session has the server's uid, and the host checks modes. */
bool spec_kernel_checks_modes(const struct spec *spec);
/* A spec with the same id and directories, and of its policy only "record". */
json_t *spec_outline(const struct spec *spec);
void spec_clear(struct spec *spec);
