/* Whole-file I/O and small descriptor chores. Failures are negative errnos. Every descriptor is close-on-exec. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

/* Appends the rest of the file; -EFBIG as soon as that is known to be more than `limit` bytes. */
int file_read(int fd, size_t limit, struct buffer *out);
int file_read_path(const char *path, size_t limit, struct buffer *out);
int file_write(int fd, const void *data, size_t length);
/* A sealed file in memory. */
int file_from_memory(const char *name, const void *data, size_t length);
/* The steps of that for a program: an empty file in memory (-EACCES if the machine forbids it), filled, then sealed. */
int file_executable_memory(const char *name);
/* Copies the rest of `from`; -EFBIG if that is more than `limit` bytes. */
int file_copy(int from, int to, size_t limit);
/* Rewinds a file in memory, and makes it unchangeable through any descriptor. */
int file_seal(int fd);
/* openat2() that follows no link. `resolve` adds further RESOLVE_ flags. */
int file_open_exact(int dir_fd, const char *path, int flags, mode_t mode, uint64_t resolve);
/* Like mkdir -p. Each directory that it makes gets `mode`. */
int file_make_directories(const char *path, mode_t mode);
char *file_read_link(int dir_fd, const char *name);

/* The name by which calls that take no descriptor reach `fd`. */
struct fd_path {
	char text[32];
};
struct fd_path file_fd_path(int fd);
