/* The places that "repository" never grants, because nobody who starts there means to have all of them rewritten. */
#pragma once

#include "policy/spec.h"

/* What `path` is, in words that follow "is", or NULL if it may be granted. `homes` are the spellings of the home. */
const char *place_refusal(const struct spec *spec, const struct strings *homes, const char *path);
bool place_is_in_dot_directory(const struct strings *homes, const char *path);
