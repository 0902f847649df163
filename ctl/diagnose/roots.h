/*
 * Tests whether a path lies in a directory whose name may contain symlinks. Used for messages and advice, never to
 * decide access.
 */
#pragma once

#include "policy/spec.h"

/* `path` with as many of its links resolved as the host has. */
char *root_resolve(const char *path);
bool root_covers(const char *root, const char *path);
/* The policy's `within` directories, resolved. */
void roots_within(const struct spec *spec, struct strings *out);
/* Whether one of those covers `path`. */
bool roots_hold(const struct spec *spec, const char *path);
