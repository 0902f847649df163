/*
 * All that a translation asks of the machine. command-line.c, mounts.c, plan.c and translate.c do no I/O of their own,
 * so the unit test and the fuzzer give them a made-up one.
 */
#pragma once

#include "base/buffer.h"

enum file_type {
	FILE_MISSING, /* or out of reach */
	FILE_DIRECTORY,
	FILE_REGULAR,
	FILE_LINK,
	FILE_DEVICE,
	FILE_SOCKET, /* or a FIFO */
};

struct machine {
	/* Does not follow a link at the end. `ret_target` may be NULL, and is set only for a link. */
	enum file_type (*look)(const char *path, char **ret_target);
	/* As realpath(3), but returns a negative errno. */
	int (*resolve)(const char *path, char **ret_path);
	/* The path that leads to an open file, or NULL. */
	char *(*find_fd)(int fd);
	/* Of a file or directory. False if it cannot be read. */
	bool (*is_empty)(const char *path);
	bool (*fd_is_empty)(int fd);
	/* Appends the rest of the file, and closes it. Returns a negative errno. */
	int (*consume_fd)(int fd, struct buffer *out);
	void (*list_root)(struct strings *out);
};

extern const struct machine this_machine;
