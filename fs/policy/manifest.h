/* Reading a session's manifest for the skills that it names. */
#pragma once

#include <jansson.h>

#include "policy/live-file.h"

#define MANIFEST_SKILL_LIMIT 10000

/*
 * The paths or names that `skills`, the policy's member, finds: an array of strings. NULL if the manifest is corrupt,
 * which it then says in `manifest`. `skills` may be NULL. Overwrites `bytes`.
 */
json_t *manifest_parse(struct buffer *bytes, const json_t *skills, struct live_file *manifest);
