/* The settings include.path and includeIf.CONDITION.path. `home` may be NULL. */
#pragma once

#include "repository/git-config.h"

bool include_is(const struct git_setting *setting);
/* Expands ~ and ~USER, as git does in any setting that is a path. */
char *include_expand_home(const char *value, const char *home);
/* False only if its condition rules out `git_dir`, which may be NULL. `directory` holds the including file. */
bool include_may_apply(const struct git_setting *setting, const char *directory, const char *home, const char *git_dir);
