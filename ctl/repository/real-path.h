/* Where a path leads on the host, also when its end does not exist yet. */
#pragma once

#include "base/buffer.h"

/*
 * The result is absolute and free of links. A relative `path` starts at `directory`. Each link that was followed is
 * added to `links`, unless that is NULL. What is missing, or cannot be searched, is taken for a directory.
 */
char *real_path(const char *directory, const char *path, struct strings *links);
