/* Finds what the host has beneath a tmpfs or a private directory of a sandbox. A miss there is in no log. */
#pragma once

#include "diagnose/path-state.h"

struct cover {
	char *directory;
	const char *kind; /* "scratch", "private", or NULL for the sandbox's own /tmp */
};

/* Whether the host has a file, or a directory with entries, at `path`, and the sandbox has its own there instead. */
bool cover_find(const struct path_context *context, const char *path, struct cover *ret);
/*
 * The policy's `scratch` and `private` directories that may hold a command's input. That leaves out the usual places
 * of caches, which programs fill again: dot directories, and those that are named tmp.
 */
void covers_of_data(const struct spec *spec, struct strings *out);
