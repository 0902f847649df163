/* How each path differs from what it was, and how that is printed. */
#pragma once

#include "undo/survey.h"

enum net_change {
	NET_NONE,
	NET_ADDED,
	NET_MODIFIED, /* in type, mode or content; times do not count */
	NET_DELETED,
};

enum net_change net_change_of(const struct survey *survey, const struct history_name *name);
/* {"path","change","type"} */
json_t *net_change_to_json(const struct history_name *name, enum net_change change);
/* If the path lies in a directory named .git, the length of the path of that; else 0. */
size_t net_change_git_prefix(const char *path);
/*
 * A line for each selected name that differs. Unless `all`, a directory that is added or deleted takes one line, and so
 * does git's own. Returns how many names differ.
 */
size_t net_change_print(const struct survey *survey, bool all);
