/*
 * Reading git's small files without git, whose start would cost more than a sandbox's. A session may have written any
 * of them, so only regular files are read, and only up to a size.
 */
#pragma once

#include "base/buffer.h"

struct git_setting {
	char *section, *name; /* in lower case */
	char *subsection;     /* NULL if there is none */
	char *value;
};

struct git_config {
	struct git_setting *settings; /* in the file's order */
	size_t count;
};

#define _cleanup_git_config_ _cleanup_(git_config_clear)

/* Appends the settings of one file, and follows no include. A missing file has none. Returns a negative errno. */
int git_config_read(const char *path, struct git_config *config);
/* A line that git would reject is skipped. */
void git_config_parse(const char *text, struct git_config *config);
void git_config_clear(struct git_config *config);
bool git_setting_is(const struct git_setting *setting, const char *section, const char *name);

/* The path that follows `prefix` in a file such as .git or commondir; NULL if there is none, or too long a one. */
char *git_pointer_read(const char *directory, const char *name, const char *prefix);
