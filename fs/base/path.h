/* Paths as strings. Nothing here follows a link or touches a file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Cuts the next component off `*rest`, in place. NULL at the end. */
char *path_next(char **rest);

/* Iterates over the components of `copy`, overwriting its slashes as strtok_r() does. */
#define component_foreach(name, copy) for (char *name##_rest = (copy), *(name); ((name) = path_next(&name##_rest));)

char *path_join(const char *directory, const char *name);
char *path_parent(const char *path);
const char *path_name(const char *path);
/* Puts the working directory before a relative path. NULL, with errno, if there is none. */
char *path_absolute(const char *path);
/* Whether `path` is `directory` or lies beneath it. Both are absolute, with no ".", ".." or "//". */
bool path_covers(const char *directory, const char *path);
