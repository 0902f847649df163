#include "nodes/shared.h"

#include <dirent.h>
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
