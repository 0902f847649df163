#include "nodes/shared.h"

#include <dirent.h>
#include <linux/fuse.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/text.h"

struct shared *shared_attach(int fd)
{
	struct shared *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return shared == MAP_FAILED ? NULL : shared;
}

struct shared *shared_new(void)
{
	_cleanup_close_ int fd = memfd_create("isoview-state", MFD_CLOEXEC);
	struct shared *shared = fd < 0 || ftruncate(fd, sizeof(*shared)) < 0 ? NULL : shared_attach(fd);

	if (!shared)
		return NULL;
	shared->layout = SHARED_LAYOUT;
	shared->shared_fd = shared_keep(shared, take_fd(&fd));
	shared->lifeline_fd = shared->inotify_fd = shared->lock_shadow_fd = -1;
	shared->opened = clock_wall();
	return shared;
}

void shared_populate(struct shared *shared, size_t size)
{
	if (madvise(shared, size, MADV_POPULATE_WRITE) == 0)
		return;
	/* Before Linux 5.14. Atomically, because the keeper may be writing the same byte. */
	for (size_t at = 0; at < size; at += (size_t)getpagesize())
		__atomic_fetch_or((volatile char *)shared + at, 0, __ATOMIC_RELAXED);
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
	int closing = take_fd(fd);

	if (closing < 0)
		return;
	shared_barrier();
	shared->descriptors[closing].kind = DESCRIPTOR_FREE;
	close(closing);
}

void shared_sweep(struct shared *shared)
{
	DIR *directory = opendir("/proc/self/fd");
	uint64_t fd;

	if (!directory) {
		/* No descriptor is free for the listing. */
		for (int i = 3; i < DESCRIPTOR_LIMIT; i++)
			if (i >= shared->descriptor_count || !shared->descriptors[i].kind)
				close(i);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (text_to_number(entry->d_name, DESCRIPTOR_LIMIT - 1, &fd) == 0 && fd > 2 &&
		    (int)fd != dirfd(directory) && !shared->descriptors[fd].kind)
			close((int)fd);
	closedir(directory);
}
