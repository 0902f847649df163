/* The state and runtime directories. */
#pragma once

#include "base/error.h"

struct dirs {
	char *state_dir, *runtime_dir;
};

#define _cleanup_dirs_ _cleanup_(dirs_clear)

/* Where they would be, from the environment. Nothing is touched. */
int dirs_find(struct dirs *ret, struct error *err);
/* Also makes them, private to this user, and resolves their links. */
int dirs_make(struct dirs *ret, struct error *err);
/* For one of them that exists: fails with `code` unless isoview can use it. Returns its mode. */
int dirs_check_directory(const char *path, enum error_code code, struct error *err);
void dirs_clear(struct dirs *dirs);

/* HOME, or else the user's entry in the password database; NULL if neither is absolute. */
const char *dirs_home(void);
