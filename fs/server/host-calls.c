/*
 * The host calls that can wait. isoviewd is linked with --wrap for each (see meson.build beside this file), so a call
 * from any module comes here, and the task that makes it can be suspended (nodes/task.h). None touches the view.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/host.h"
#include "channel/relay.h"
#include "projection/projection.h"

enum effect {
	LOOKS,
	CHANGES,
	ALWAYS_RUNS, /* also in a task that is cancelled */
};

/* Only the outermost of nested calls counts. */
static _Thread_local unsigned depth;
static _Thread_local int32_t thread_id;

/* Returns whether the call is to be made. */
static bool enter(enum effect effect)
{
	if (!depth && effect != ALWAYS_RUNS && task_is_cancelled())
		return false;
	if (depth++)
		return true;
	if (effect == CHANGES && task_self.changing) {
		thread_id = thread_id ? thread_id : gettid();
		*task_self.changing = thread_id;
		task_self.changes_names = true;
	}
	relay_enter_host();
	return true;
}

/* Returns whether its result may be used. */
static bool leave(enum effect effect, bool failed)
{
	if (--depth)
		return true;
	relay_leave_host();
	if (effect == CHANGES && task_self.changing) {
		*task_self.changing = 0;
		task_self.committed = task_self.committed || !failed;
	}
	return effect == ALWAYS_RUNS || !task_is_cancelled();
}

static void keep(_unused_ long result)
{
}

static void discard_descriptor(long result)
{
	close((int)result);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */
/* `failure` is what it returns for EIO, and `discard` is given a success that cannot be used. */
#define WRAP_AS(effect, failure, discard, type, name, parameters, arguments)                                           \
	type __real_##name parameters;                                                                                 \
	type __wrap_##name parameters;                                                                                 \
	type __wrap_##name parameters                                                                                  \
	{                                                                                                              \
		if (enter(effect)) {                                                                                   \
			type result = __real_##name arguments;                                                         \
                                                                                                                       \
			if (leave(effect, (long)result < 0))                                                           \
				return result;                                                                         \
			if ((long)result >= 0)                                                                         \
				discard((long)result);                                                                 \
		}                                                                                                      \
		errno = EIO;                                                                                           \
		return failure;                                                                                        \
	}
#define WRAP(effect, ...) WRAP_AS(effect, -1, keep, __VA_ARGS__)

/* clang-format off */
WRAP_AS(LOOKS, -EIO, discard_descriptor, int, host_open, (int fd, const char *path, int flags), (fd, path, flags))
WRAP_AS(LOOKS, -EIO, keep, int, host_stat, (int fd, const char *name, struct host_stat *ret), (fd, name, ret))
WRAP_AS(LOOKS, -EIO, keep, int, host_stat_kind, (int fd, const char *name, struct host_stat *ret), (fd, name, ret))
WRAP_AS(LOOKS, -EIO, keep, int, file_read, (int fd, size_t limit, struct buffer *out), (fd, limit, out))
WRAP_AS(LOOKS, -EIO, keep, ssize_t, file_read_at, (int fd, void *data, size_t size, uint64_t at), (fd, data, size, at))
WRAP_AS(LOOKS, -EIO, keep, int, file_read_path, (const char *path, size_t limit, struct buffer *out), (path, limit, out))
WRAP_AS(LOOKS, 0, keep, uint64_t, projection_store_version, (const char *path), (path))
WRAP_AS(LOOKS, NULL, keep, struct dirent *, readdir64, (DIR *directory), (directory))
WRAP_AS(ALWAYS_RUNS, NULL, keep, DIR *, fdopendir, (int fd), (fd))
WRAP(ALWAYS_RUNS, int, close, (int fd), (fd))
WRAP(ALWAYS_RUNS, int, closedir, (DIR *directory), (directory))
WRAP(ALWAYS_RUNS, int, flock, (int fd, int operation), (fd, operation))
WRAP_AS(ALWAYS_RUNS, -EIO, keep, int, host_lock, (int fd, int command, struct flock *lock), (fd, command, lock))
WRAP(ALWAYS_RUNS, int, fsync, (int fd), (fd))
WRAP(ALWAYS_RUNS, int, fdatasync, (int fd), (fd))

WRAP(LOOKS, int, fstat64, (int fd, struct stat *ret), (fd, ret))
WRAP(ALWAYS_RUNS, int, fstatfs64, (int fd, struct statfs *ret), (fd, ret))
WRAP(LOOKS, ssize_t, getdents64, (int fd, void *entries, size_t size), (fd, entries, size))
WRAP(LOOKS, int, fstatvfs64, (int fd, struct statvfs *ret), (fd, ret))
WRAP(LOOKS, int, faccessat, (int fd, const char *name, int mode, int flags), (fd, name, mode, flags))
WRAP(LOOKS, off_t, lseek64, (int fd, off_t offset, int whence), (fd, offset, whence))
WRAP(LOOKS, ssize_t, pread64, (int fd, void *data, size_t size, off_t offset), (fd, data, size, offset))
WRAP(LOOKS, ssize_t, readlinkat, (int fd, const char *name, char *text, size_t size), (fd, name, text, size))
WRAP(LOOKS, int, name_to_handle_at, (int fd, const char *name, struct file_handle *ret, int *ret_mount, int flags),
     (fd, name, ret, ret_mount, flags))
WRAP(LOOKS, ssize_t, getxattr, (const char *path, const char *name, void *data, size_t size), (path, name, data, size))
WRAP(LOOKS, ssize_t, listxattr, (const char *path, char *names, size_t size), (path, names, size))
/* What _FORTIFY_SOURCE turns some of the others into. */
WRAP(LOOKS, ssize_t, __pread64_chk, (int fd, void *data, size_t size, off_t offset, size_t room),
     (fd, data, size, offset, room))
WRAP_AS(LOOKS, -1, discard_descriptor, int, __open64_2, (const char *path, int flags), (path, flags))

WRAP(CHANGES, ssize_t, pwrite64, (int fd, const void *data, size_t size, off_t offset), (fd, data, size, offset))
WRAP(CHANGES, ssize_t, pwritev64v2, (int fd, const struct iovec *parts, int count, off_t offset, int flags),
     (fd, parts, count, offset, flags))
WRAP(CHANGES, ssize_t, copy_file_range, (int from, off_t *from_at, int to, off_t *to_at, size_t size, unsigned flags),
     (from, from_at, to, to_at, size, flags))
WRAP(CHANGES, int, fallocate64, (int fd, int mode, off_t offset, off_t size), (fd, mode, offset, size))
WRAP(CHANGES, int, ftruncate64, (int fd, off_t size), (fd, size))
WRAP(CHANGES, int, truncate64, (const char *path, off_t size), (path, size))
WRAP(CHANGES, int, chmod, (const char *path, mode_t mode), (path, mode))
WRAP(CHANGES, int, fchmod, (int fd, mode_t mode), (fd, mode))
WRAP(CHANGES, int, fchownat, (int fd, const char *name, uid_t uid, gid_t gid, int flags), (fd, name, uid, gid, flags))
WRAP(CHANGES, int, utimensat, (int fd, const char *name, const struct timespec *times, int flags),
     (fd, name, times, flags))
WRAP(CHANGES, int, setxattr, (const char *path, const char *name, const void *data, size_t size, int flags),
     (path, name, data, size, flags))
WRAP(CHANGES, int, removexattr, (const char *path, const char *name), (path, name))
WRAP(CHANGES, int, mkdirat, (int fd, const char *name, mode_t mode), (fd, name, mode))
WRAP(CHANGES, int, mknodat, (int fd, const char *name, mode_t mode, dev_t device), (fd, name, mode, device))
WRAP(CHANGES, int, symlinkat, (const char *text, int fd, const char *name), (text, fd, name))
WRAP(CHANGES, int, unlinkat, (int fd, const char *name, int flags), (fd, name, flags))
WRAP(CHANGES, int, linkat, (int from, const char *old, int to, const char *name, int flags), (from, old, to, name, flags))
WRAP(CHANGES, int, renameat2, (int from, const char *old, int to, const char *name, unsigned flags),
     (from, old, to, name, flags))
/* clang-format on */

int __real_openat64(int fd, const char *path, int flags, ...);
int __wrap_openat64(int fd, const char *path, int flags, ...);
int __wrap_open64(const char *path, int flags, ...);

static int open_at(int fd, const char *path, int flags, va_list rest)
{
	bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
	enum effect effect = creates ? CHANGES : LOOKS;

	if (enter(effect)) {
		int opened = __real_openat64(fd, path, flags, creates ? va_arg(rest, mode_t) : 0);

		if (leave(effect, opened < 0))
			return opened;
		close_fd(&opened);
	}
	errno = EIO;
	return -1;
}

int __wrap_openat64(int fd, const char *path, int flags, ...)
{
	va_list rest;

	va_start(rest, flags);
	fd = open_at(fd, path, flags, rest);
	va_end(rest);
	return fd;
}

int __wrap_open64(const char *path, int flags, ...)
{
	va_list rest;
	int fd;

	va_start(rest, flags);
	fd = open_at(AT_FDCWD, path, flags, rest);
	va_end(rest);
	return fd;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */
