/*
 * A library for LD_PRELOAD that gives a server an older version in FUSE_INIT, and counts the notices that it sends.
 * Its orders are in the file $ISOVIEW_FAULT_FILE; tests/e2e/test_kernels.py is the other end.
 */
#undef _FORTIFY_SOURCE
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static struct {
	_Atomic int64_t minor, dropped, expired, stored;
} * orders;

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

ssize_t read(int fd, void *buf, size_t nbytes)
{
	struct fuse_in_header *request = buf;
	ssize_t got = syscall(SYS_read, fd, buf, nbytes);

	if (orders && got > (ssize_t)sizeof(*request) && (uintptr_t)buf % 8 == 0 && request->len == got &&
	    request->opcode == FUSE_INIT)
		((struct fuse_init_in *)(request + 1))->minor = (uint32_t)orders->minor;
	return got;
}

ssize_t __read_chk(int fd, void *buf, size_t nbytes, size_t room)
{
	return read(fd, buf, nbytes < room ? nbytes : room);
}

ssize_t writev(int fd, const struct iovec *iovec, int count)
{
	const struct fuse_out_header *header = count > 1 ? iovec[0].iov_base : NULL;

	if (orders && header && iovec[0].iov_len == sizeof(*header) && !header->unique) {
		/* Older headers call the flags of this notice padding. */
		const uint32_t *words = iovec[1].iov_base;

		if (header->error == FUSE_NOTIFY_INVAL_ENTRY)
			atomic_fetch_add(words[3] ? &orders->expired : &orders->dropped, 1);
		if (header->error == FUSE_NOTIFY_STORE)
			orders->stored++;
	}
	return syscall(SYS_writev, fd, iovec, count);
}
