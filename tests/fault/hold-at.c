/*
 * A library for LD_PRELOAD that holds a worker at one stage of one request, until the test kills it or lets it go on.
 * Its orders are in the file $ISOVIEW_FAULT_FILE; tests/e2e/harness/stages.py is the other end.
 */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

enum stage {
	RECEIVED = 1,
	BEFORE_CALL,
	AFTER_CALL,
	CALL_RECORDED,
	REPLY_STORED,
	REPLY_SENT
};

/* The worker sets `held` to the stage that it has stopped at, and stays there for as long as `stage` is the same. */
static struct {
	_Atomic int64_t opcode, stage, held;
} * orders;
/* A request stays with the thread that read it. */
static _Thread_local bool serving, called;

ssize_t __read_chk(int fd, void *buf, size_t nbytes, size_t room);

__attribute__((constructor)) static void attach(void)
{
	const char *path = getenv("ISOVIEW_FAULT_FILE");
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

	orders = mmap(NULL, sizeof(*orders), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (orders == MAP_FAILED)
		abort();
	close(fd);
}

static void reach(enum stage stage)
{
	int saved = errno;

	while (serving && orders->stage == stage) {
		orders->held = stage;
		usleep(1000);
	}
	errno = saved;
}

static long after_call(long result)
{
	called = true;
	reach(AFTER_CALL);
	return result;
}

#define CHANGE(...) (reach(BEFORE_CALL), after_call(syscall(__VA_ARGS__)))

ssize_t read(int fd, void *buf, size_t nbytes)
{
	const struct fuse_in_header *request = buf;
	ssize_t got = syscall(SYS_read, fd, buf, nbytes);

	if (orders && got >= (ssize_t)sizeof(*request) && (uintptr_t)buf % 8 == 0 && request->len == got) {
		serving = request->opcode == orders->opcode;
		called = false;
		reach(RECEIVED);
	}
	return got;
}

ssize_t __read_chk(int fd, void *buf, size_t nbytes, size_t room)
{
	return read(fd, buf, nbytes < room ? nbytes : room);
}

/* Whatever the operation, its next call after the change is one of these two. */
int statx(int dirfd, const char *path, int flags, unsigned mask, struct statx *buf)
{
	if (called)
		reach(CALL_RECORDED);
	return (int)syscall(SYS_statx, dirfd, path, flags, mask, buf);
}

ssize_t writev(int fd, const struct iovec *iovec, int count)
{
	ssize_t written;

	reach(CALL_RECORDED);
	reach(REPLY_STORED);
	written = syscall(SYS_writev, fd, iovec, count);
	reach(REPLY_SENT);
	serving = false;
	return written;
}

int mkdirat(int fd, const char *path, mode_t mode)
{
	return (int)CHANGE(SYS_mkdirat, fd, path, mode);
}

int mknodat(int fd, const char *path, mode_t mode, dev_t dev)
{
	return (int)CHANGE(SYS_mknodat, fd, path, mode, (unsigned)dev);
}

int symlinkat(const char *from, int tofd, const char *to)
{
	return (int)CHANGE(SYS_symlinkat, from, tofd, to);
}

int linkat(int fromfd, const char *from, int tofd, const char *to, int flags)
{
	return (int)CHANGE(SYS_linkat, fromfd, from, tofd, to, flags);
}

int unlinkat(int fd, const char *name, int flag)
{
	return (int)CHANGE(SYS_unlinkat, fd, name, flag);
}

int renameat2(int oldfd, const char *old, int newfd, const char *new, unsigned flags)
{
	return (int)CHANGE(SYS_renameat2, oldfd, old, newfd, new, flags);
}

int setxattr(const char *path, const char *name, const void *value, size_t size, int flags)
{
	return (int)CHANGE(SYS_setxattr, path, name, value, size, flags);
}

int removexattr(const char *path, const char *name)
{
	return (int)CHANGE(SYS_removexattr, path, name);
}

int ftruncate64(int fd, off64_t length)
{
	return (int)CHANGE(SYS_ftruncate, fd, length);
}

int fallocate64(int fd, int mode, off64_t offset, off64_t len)
{
	return (int)CHANGE(SYS_fallocate, fd, mode, offset, len);
}

ssize_t copy_file_range(int infd, off64_t *pinoff, int outfd, off64_t *poutoff, size_t length, unsigned flags)
{
	return CHANGE(SYS_copy_file_range, infd, pinoff, outfd, poutoff, length, flags);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
	return CHANGE(SYS_pwrite64, fd, buf, n, offset);
}

ssize_t pwritev64v2(int fd, const struct iovec *iodev, int count, off64_t offset, int flags)
{
	return CHANGE(SYS_pwritev2, fd, iodev, count, (long)offset, (long)(offset >> 32), flags);
}

int openat64(int fd, const char *file, int oflag, ...)
{
	va_list arguments;
	mode_t mode;

	if (!(oflag & O_CREAT) && (oflag & O_TMPFILE) != O_TMPFILE)
		return (int)syscall(SYS_openat, fd, file, oflag);
	va_start(arguments, oflag);
	mode = va_arg(arguments, mode_t);
	va_end(arguments);
	return (int)CHANGE(SYS_openat, fd, file, oflag, mode);
}
