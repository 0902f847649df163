/*
 * Tells a policy's own entries from those of the shipped profiles that it extends, by the spec's member "layers"
 * (the steps of policy/merge.h). A user can edit only the first kind.
 */
#pragma once

#include "rules/rules.h"

/* The names of the profiles, as a JSON array. */
json_t *layers_profiles(const struct spec *spec);
/* Whether only a profile puts this pattern into the list `key`. It may have the session's id for ${session}. */
bool layers_profile_gives(const struct spec *spec, const char *key, const char *pattern);
bool layers_profile_gives_rule(const struct spec *spec, const struct rule *rule);
/* Whether the rule comes from `isoctl grant` or `isoctl revoke`. */
bool layers_amendment_gives_rule(const struct spec *spec, const struct rule *rule);
/* Whether the rule comes from bubblewrap's command line, under `wrap`. */
bool layers_command_line_gives_rule(const struct spec *spec, const struct rule *rule);
/*
 * A policy that means the same, names the profiles in "extends", and has the rest expanded. Under `wrap` it leaves out
 * the command line's rules. The caller may edit it.
 */
json_t *layers_own_policy(const struct spec *spec);
/* The policy file and those that it extends, with links resolved. */
void layers_files(const struct spec *spec, struct strings *out);
