/*
 * The names and paths that a command mentions. The log cannot tell which program a child looked for in a hidden PATH
 * directory, nor what it missed in a tmpfs, so the notes of `run` take these as candidates and check each on the host.
 */
#pragma once

#include "base/buffer.h"

struct mentions {
	struct strings names; /* words without a slash, which may be programs */
	struct strings paths; /* every word as an absolute path */
};

#define _cleanup_mentions_ _cleanup_(mentions_clear)

/* Splits the arguments roughly as a shell would. With `scripts`, also the small text files that they name. */
void mentions_find(char *const *argv, const char *directory, const char *home, bool scripts, struct mentions *ret);
void mentions_clear(struct mentions *mentions);
