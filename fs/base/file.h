/* Whole-file I/O and descriptor helpers. Failures are negative errnos. Every descriptor is close-on-exec. */
#pragma once

#include <dirent.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

/* Appends the rest of the file; -EFBIG as soon as that is known to be more than `limit` bytes. */
int file_read(int fd, size_t limit, struct buffer *out);
int file_read_path(const char *path, size_t limit, struct buffer *out);
/* pread() until `length` bytes have come or the file ends. Returns how many came. */
ssize_t file_read_at(int fd, void *data, size_t length, uint64_t offset);
int file_write(int fd, const void *data, size_t length);
/* A sealed memfd that holds `data`. */
int file_from_memory(const char *name, const void *data, size_t length);
/* An empty executable memfd, for file_copy() and then file_seal(). -EACCES if vm.memfd_noexec forbids it. */
int file_executable_memory(const char *name);
/* Copies the rest of `from`; -EFBIG if that is more than `limit` bytes. */
int file_copy(int from, int to, size_t limit);
/* Rewinds a memfd, and seals it against writes and changes of size. */
int file_seal(int fd);
/* openat2() with RESOLVE_NO_SYMLINKS. `resolve` adds further RESOLVE_ flags. */
int file_open_exact(int dir_fd, const char *path, int flags, mode_t mode, uint64_t resolve);
/* Like mkdir -p. Each directory that it makes gets `mode`. */
int file_make_directories(const char *path, mode_t mode);
/* Like rm -r, for a tree of isoview's own. It follows no link and enters no mount, and removes all else that it can. */
int file_remove_tree(int dir_fd, const char *name);
/* Takes over `fd`, an open directory. NULL if it is negative. */
DIR *file_open_stream(int fd);
char *file_read_link(int dir_fd, const char *name);

/* "/proc/self/fd/N", for system calls that take only a path. */
struct fd_path {
	char text[32];
};
struct fd_path file_fd_path(int fd);
