/*
 * Saved originals: files in a record's `originals`, each named by a number. A file that loses a name is kept by a hard
 * link. One that is to be written, or that cannot be linked there, is copied. Failures are negative errnos.
 */
#pragma once

#include "record/log.h"

struct original_name {
	char text[24];
};

struct original_name original_name(uint64_t number);
/* What the file counts for against limits.record. */
uint64_t original_cost(const struct file_state *state);

/* In each of these, `fd` may be an O_PATH descriptor. */
int original_link(int fd, int dir_fd, const char *name);
/* Makes a file of the same type and content, with mode 0600, and waits until it is on the disk. */
int original_copy(int fd, const struct file_state *state, int dir_fd, const char *name);
/* Gives the empty file `to_fd` the content of `fd`, holes included. */
int original_copy_content(int fd, int to_fd);
