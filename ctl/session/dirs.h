/*
 * Finds and creates isoview's state directory (state.db, logs) and runtime directory (mount points, sockets). Whoever
 * can write to them can impersonate a server, so their owner and mode are checked before use.
 */
#pragma once

#include "base/error.h"

struct dirs {
	char *state_dir, *runtime_dir;
};

#define _cleanup_dirs_ _cleanup_(dirs_clear)

/* Computes both paths from the environment. Creates nothing. */
int dirs_find(struct dirs *ret, struct error *err);
/* Creates them, private to this user, and resolves their symlinks. */
int dirs_prepare(struct dirs *dirs, struct error *err);
/* Both of those. */
int dirs_make(struct dirs *ret, struct error *err);
/* Fails with `code` unless isoview can use the existing directory `path`. Returns its mode. */
int dirs_check_directory(const char *path, enum error_code code, struct error *err);
void dirs_clear(struct dirs *dirs);

/* HOME, or else the user's entry in the password database; NULL if neither is absolute. */
const char *dirs_home(void);
