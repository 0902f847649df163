/*
 * A library for LD_PRELOAD that fails the Nth allocation, or the Nth write to state.db. Its orders and its count are in
 * the file $ISOVIEW_FAULT_FILE, which all processes of a test map; tests/e2e/harness/faults.py is the other end.
 */
#undef _FILE_OFFSET_BITS
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum kind {
	NOTHING,
	ISOCTL_ALLOCATION,
	KEEPER_ALLOCATION,
	WORKER_ALLOCATION,
	STATE_WRITE
};

/* Calls of `kind` are counted from 1, and those from `first` to `last` fail. */
static struct {
	_Atomic int64_t kind, first, last, count;
} * orders;
static pid_t keeper;

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

__attribute__((constructor)) static void attach(void)
{
	const char *path = getenv("ISOVIEW_FAULT_FILE");
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

	orders = mmap(NULL, sizeof(*orders), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (orders == MAP_FAILED)
		abort();
	close(fd);
	keeper = strcmp(program_invocation_short_name, "isoviewd") != 0 ? 0 : getpid();
}

static bool fails(enum kind kind, int error)
{
	int64_t count = orders && orders->kind == kind ? ++orders->count : 0;

	if (!count || count < orders->first || count > orders->last)
		return false;
	errno = error;
	return true;
}

static bool allocation_fails(void)
{
	return fails(!keeper ? ISOCTL_ALLOCATION : getpid() == keeper ? KEEPER_ALLOCATION : WORKER_ALLOCATION, ENOMEM);
}

void *malloc(size_t size)
{
	return allocation_fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return allocation_fails() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return size && allocation_fails() ? NULL : __libc_realloc(ptr, size);
}

/* Its -wal, -shm and -journal count too. */
static bool write_fails(int fd, int error)
{
	char link[32], path[4096] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, "/state.db") && fails(STATE_WRITE, error);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
	/* A worker's filter allows this call, but not pwritev. */
	return write_fails(fd, ENOSPC) ? -1 : pwritev64v2(fd, &(struct iovec){(void *)buf, n}, 1, offset, 0);
}

int fsync(int fd)
{
	return write_fails(fd, EIO) ? -1 : (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
	return write_fails(fildes, EIO) ? -1 : (int)syscall(SYS_fdatasync, fildes);
}
