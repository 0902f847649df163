/*
 * The policy key "repository". It is worked out once, when a spec is made, into plain paths that the spec keeps beside
 * the policy. So the digest does not depend on the host, and nothing that a session writes changes its own rules.
 */
#pragma once

#include "policy/spec.h"

/* Sets or removes the spec's member "repository", which fs/rules/repository.c describes. `home` is the caller's. */
int repository_add_to_spec(struct spec *spec, const char *home, struct error *err);
