/* Recognizes the names under which a program locks or saves a file, such as FILE.lock and FILE.tmp.4711. */
#pragma once

#include <stdbool.h>

typedef bool file_test(const void *data, const char *path);

/*
 * If `path` is such a name of a file beside it that passes `test`, returns the pattern for all names of that kind, and
 * the file's path. Otherwise NULL.
 */
char *temporary_name_pattern(const char *path, file_test *test, const void *data, char **ret_file);
