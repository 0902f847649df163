/* Finds on the host what a program consists of. It runs nothing, and its answers still have to pass suggest-filter.h.
 */
#pragma once

#include "base/buffer.h"

/* The file that execvp() would run with this PATH in `directory`, or NULL. `search_path` may be NULL. */
char *installation_find_program(const char *name, const char *search_path, const char *directory);
/* The program that the #! line of `path` names, through env too; or NULL. */
char *installation_interpreter(const char *path, const char *search_path);
/* The directories that may be the installation of which `path` is a part, with links resolved, likeliest first. */
void installation_roots(const char *path, struct strings *out);
