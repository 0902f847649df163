#include "nodes/shared.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/text.h"
#include "nodes/task.h"

/* Each takes a descriptor from the server's reserve. */
#define PIECE_LIMIT 32

/*
 * RLIMIT_FSIZE applies to a memfd too. Under a low one the memory is several of equal size, with consecutive
 * descriptors, so that the first still tells a successor where all of them are.
 */
static size_t piece_size(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) < 0 || limit.rlim_cur >= sizeof(struct shared))
		return sizeof(struct shared);
	return (size_t)limit.rlim_cur & ~((size_t)getpagesize() - 1);
}

struct shared *shared_attach(int fd)
{
	char *memory = mmap(NULL, sizeof(struct shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	struct stat piece;

	if (memory == MAP_FAILED || fstat(fd, &piece) < 0)
		return NULL;
	for (size_t at = (size_t)piece.st_size; at < sizeof(struct shared); at += (size_t)piece.st_size)
		if (mmap(memory + at, MIN((size_t)piece.st_size, sizeof(struct shared) - at), PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_FIXED, ++fd, 0) == MAP_FAILED)
			return NULL;
	return (void *)memory;
}

/* Returns the first descriptor. No other thread runs yet, and no higher descriptor is open. */
static int make_pieces(size_t size, int count)
{
	int first = -1;

	for (int i = 0; i < count; i++) {
		int fd = memfd_create("isoview-state", MFD_CLOEXEC);

		if (fd < 0 || ftruncate(fd, (off_t)size) < 0)
			return -1;
		first = i ? first : fd;
		if (fd != first + i) {
			errno = EBADF;
			return -1;
		}
	}
	return first;
}

struct shared *shared_new(void)
{
	size_t size = piece_size();
	struct shared *shared;
	int count, fd;

	if (size * (uint64_t)PIECE_LIMIT < sizeof(*shared)) {
		errno = EFBIG;
		return NULL;
	}
	count = (int)howmany(sizeof(*shared), size);
	fd = make_pieces(size, count);
	shared = fd < 0 ? NULL : shared_attach(fd);
	if (!shared)
		return NULL;
	shared->layout = SHARED_LAYOUT;
	shared->shared_fd = fd;
	for (int i = 0; i < count; i++)
		shared_keep(shared, fd + i);
	shared->lifeline_fd = shared->inotify_fd = shared->lock_shadow_fd = -1;
	shared->opened = clock_wall();
	return shared;
}

void shared_populate(void *start, size_t size)
{
	size_t skew = (uintptr_t)start % (size_t)getpagesize();
	char *first = (char *)start - skew;

	size += skew;
	if (madvise(first, size, MADV_POPULATE_WRITE) == 0)
		return;
	/* Before Linux 5.14. Atomically, because the keeper may be writing the same byte. */
	for (size_t at = 0; at < size; at += (size_t)getpagesize())
		__atomic_fetch_or((volatile char *)first + at, 0, __ATOMIC_RELAXED);
}

void shared_release(void *start, size_t size)
{
	size_t page = (size_t)getpagesize(), skip = -(uintptr_t)start % page;

	if (size > skip)
		madvise((char *)start + skip, (size - skip) / page * page, MADV_REMOVE);
}

uint32_t shared_fuse_minor(const struct shared *shared)
{
	const struct fuse_init_in *init = (const void *)(shared->init + sizeof(struct fuse_in_header));

	return shared->init_length ? init->minor : 0;
}

int shared_keep(struct shared *shared, int fd)
{
	if (fd < 0)
		return fd;
	if (fd >= shared->descriptor_count)
		shared->descriptor_count = fd + 1;
	shared->descriptors[fd] = (struct descriptor){.kind = DESCRIPTOR_SERVER};
	return fd;
}

void shared_close(struct shared *shared, int32_t *fd)
{
	WITH_PATIENCE(PATIENCE_ENDLESS);
	int closing = take_fd(fd);

	if (closing < 0)
		return;
	shared_barrier();
	shared->descriptors[closing].kind = DESCRIPTOR_FREE;
	close(closing);
}

bool shared_keep_if_created(struct shared *shared, int fd)
{
	if (fcntl(fd, F_GETFD) != 0)
		return false;
	shared->descriptors[shared_keep(shared, fd)].kind = DESCRIPTOR_CREATED;
	return true;
}

/* close() flushes a file to its server, so while one does not answer the keeper leaves that to the next worker. */
static void sweep_one(struct shared *shared, int fd)
{
	struct statx x;

	if ((shared->suspended || shared->lingering) &&
	    statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &x) == 0 && S_ISREG(x.stx_mode) &&
	    !x.stx_dev_major)
		shared->descriptors[shared_keep(shared, fd)] =
			(struct descriptor){.device = makedev(0, x.stx_dev_minor), .kind = DESCRIPTOR_CLOSING};
	else
		close(fd);
}

void shared_sweep(struct shared *shared)
{
	DIR *directory = opendir("/proc/self/fd");
	uint64_t fd;

	if (!directory) {
		/* No descriptor is free for the listing. */
		for (int i = 3; i < DESCRIPTOR_LIMIT; i++)
			if ((i >= shared->descriptor_count || !shared->descriptors[i].kind) &&
			    !shared_keep_if_created(shared, i))
				close(i);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (text_to_number(entry->d_name, DESCRIPTOR_LIMIT - 1, &fd) == 0 && fd > 2 &&
		    (int)fd != dirfd(directory) && !shared->descriptors[fd].kind &&
		    !shared_keep_if_created(shared, (int)fd))
			sweep_one(shared, (int)fd);
	closedir(directory);
}
