/*
 * A launcher as it was at one moment: a sealed copy in memory, and the digest of that copy. Its path is followed once,
 * so whatever happens to the file afterwards, the bytes that were hashed are the bytes that run.
 */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/digest.h"
#include "base/error.h"

struct launcher {
	char *name, *path;
	char *shown_path; /* for messages */
	int fd;           /* the copy; close-on-exec */
	struct digest digest;
	struct stat file; /* of the original */
};

#define _cleanup_launcher_ _cleanup_(launcher_freep)

/* Approves nothing: see pin.h. Unless `full_paths`, its errors name no directory. */
int launcher_read(const char *name, const char *path, bool full_paths, struct launcher **ret, struct error *err);
void launcher_freep(struct launcher **launcher);

/* Appends the argument vector of `launcher`, which may be NULL, and `arguments`. */
void launcher_arguments(const struct launcher *launcher, char *const *arguments, struct strings *argv);
