/*
 * A launcher is the program that a pin approves. This is a snapshot of it: a sealed memfd, and the digest of that copy.
 * The path is resolved once, so whatever happens to the file afterwards, the bytes that were hashed are the bytes that
 * run.
 */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/digest.h"
#include "base/error.h"

struct launcher {
	char *name, *path;
	char *shown_path; /* for messages */
	int fd;           /* the sealed memfd; close-on-exec */
	struct digest digest;
	struct stat file; /* of the original */
};

#define _cleanup_launcher_ _cleanup_(launcher_freep)

/* Copies and hashes the file; pin.h checks the digest. Unless `full_paths`, errors show only the file's base name. */
int launcher_read(const char *name, const char *path, bool full_paths, struct launcher **ret, struct error *err);
void launcher_freep(struct launcher **launcher);

/* Appends the launcher's path, unless `launcher` is NULL, and then `arguments`. */
void launcher_arguments(const struct launcher *launcher, char *const *arguments, struct strings *argv);
