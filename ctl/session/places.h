/* The state and runtime directories. */
#pragma once

#include "base/error.h"

struct places {
	char *state_dir, *runtime_dir;
};

#define _cleanup_places_ _cleanup_(places_clear)

/* Where they would be, from the environment. Nothing is touched. */
int places_find(struct places *ret, struct error *err);
/* Also makes them, private to this user, and resolves their links. */
int places_make(struct places *ret, struct error *err);
/* For one of them that exists: fails with `code` unless isoview can use it. Returns its mode. */
int places_check_directory(const char *path, enum error_code code, struct error *err);
void places_clear(struct places *places);

/* HOME, or else the user's entry in the password database; NULL if neither is absolute. */
const char *places_home(void);
