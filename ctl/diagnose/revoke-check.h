/* What a deny rule cannot take from a running session, so that `revoke` never claims more than it did. */
#pragma once

#include "rules/rules.h"

/* POLICY_NEEDS_RESTART if `path` is in a bind. */
int revoke_check(const struct spec *spec, const char *path, struct error *err);
/* Adds {"path","why"} for each thing at or beneath `path` that `rules`, which revoke it, still leave open. */
void revoke_list_remaining(const struct spec *before, const struct rules *rules, const char *path, json_t *remaining);
