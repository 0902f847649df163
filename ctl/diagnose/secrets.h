/*
 * Recognizes files that usually hold credentials, or the data of all sessions. It goes by the names in secrets.json,
 * and reads no file.
 */
#pragma once

#include "base/buffer.h"

/* Whether `path` is or lies in one, in whichever directory. */
bool secret_is(const char *path);
/* Whether its last name sounds like one. Many harmless files do, so this is too loose for a warning. */
bool secret_is_suspected(const char *path);
/* Where they would be, in `home` and in the system's directories. `home` may be NULL. */
void secrets_known_paths(const char *home, struct strings *out);
bool secret_is_session_store(const char *path);
/* The secrets and session stores at or beneath `root`, as far as a short search finds them. */
void secrets_search(const char *root, struct strings *out);
