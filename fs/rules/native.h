/* The directories that a sandbox mounts past the view, so that all sessions share the host's page cache. */
#pragma once

#include "rules/rules.h"

/* Those of `"base": "native"` and of native entries that exist now and may be mounted. None lies in another. */
void rules_find_native(const struct rules *rules, struct strings *out);
/* Whether the rules hold in a sandbox that has this directory mounted already, whatever the host has there now. */
bool rules_keep_native(const struct rules *rules, const char *path);
/* Whether a session could put a link there. bubblewrap opens a source by name, after it was checked. */
bool rules_could_swap(const struct rules *rules, const char *path);
