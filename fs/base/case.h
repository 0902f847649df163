/* Filesystems that take several spellings for one name: vfat, SMB, a Mac's shared folders, ext4 with casefold. */
#pragma once

#include <stdbool.h>

/*
 * A form that is the same for all the spellings that any of them confuses: without case, compatibility forms or
 * ignorable characters. NULL if that is the text itself.
 */
char *case_fold(const char *text);
/* The same for a whole name, of which some also ignore trailing dots and spaces, and a stream after a colon. */
char *case_fold_name(const char *name);
/* Whether it has the form of an 8.3 alias, such as ENV~1, which could stand for any name. */
bool case_is_short_alias(const char *name);

/* Whether the directory has the casefold flag. */
bool case_is_flagged(int dir_fd);
/* Whether the directory ignores case. True where that cannot be found out. `dir_fd` may be O_PATH. */
bool case_is_ignored_in(int dir_fd);
/* For such a directory: whether it lists `name` in exactly this spelling, or a negative errno. */
int case_is_stored_spelling(int dir_fd, const char *name);
