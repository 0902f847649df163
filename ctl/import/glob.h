/*
 * Translates other tools' globs into isoview's patterns. A translation never matches less than the glob, so it is safe
 * for a deny.
 */
#pragma once

#include "base/buffer.h"

enum glob_syntax {
	GLOB_RUNTIME,   /* sandbox-runtime's, which has no escape character */
	GLOB_GITIGNORE, /* with backslash escapes */
	GLOB_LITERAL,
};

/* A pattern that matches all that the glob does, and more where isoview lacks its syntax. */
char *glob_translate(const char *glob, enum glob_syntax syntax);
/* Whether that pattern covers no more than the glob. */
bool glob_is_exact(const char *glob, enum glob_syntax syntax);
/* Adds that pattern, and one for each leading part that has brackets and may be a name, as in "[WIP] app/key". */
void glob_readings(const char *glob, enum glob_syntax syntax, struct strings *patterns);
