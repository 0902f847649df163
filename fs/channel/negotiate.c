#include "channel/negotiate.h"

#include <linux/fuse.h>
#include <sys/ioctl.h>

#include "base/text.h"

/* Linux 6.9, which is newer than Debian 12's headers. */
#define INIT2_PASSTHROUGH (1U << 5)
#define OPEN_PASSTHROUGH (1U << 7)

struct backing_map {
	int32_t fd;
	uint32_t flags;
	uint64_t padding;
};

#define BACKING_OPEN _IOW(FUSE_DEV_IOC_MAGIC, 1, struct backing_map)
#define BACKING_CLOSE _IOW(FUSE_DEV_IOC_MAGIC, 2, uint32_t)

bool passthrough_is_permitted(void)
{
	return geteuid() == 0 && !text_equal(getenv("ISOVIEW_PASSTHROUGH"), "off");
}

/* The kernel checks the caller's rights before it looks at the descriptor. */
static bool kernel_grants_passthrough(const struct view *view)
{
	return ioctl(view->shared->fuse_fd, BACKING_OPEN, &(struct backing_map){.fd = -1}) < 0 && errno == EBADF;
}

void negotiate_reply(struct view *view, const void *request, void *reply)
{
	const struct fuse_init_in *in = (const void *)((const struct fuse_in_header *)request + 1);
	struct fuse_init_out *out = reply;
	uint32_t wanted = FUSE_ASYNC_READ | FUSE_BIG_WRITES | FUSE_AUTO_INVAL_DATA | FUSE_DO_READDIRPLUS |
			  FUSE_PARALLEL_DIROPS | FUSE_MAX_PAGES | FUSE_CACHE_SYMLINKS | FUSE_INIT_EXT;
	/* Two layers, so that the host's files may be on an overlay. */
	const uint32_t stack_depth = 2;

	/* KILLPRIV: we clear set-id bits, so that the kernel need not ask about them before every write. */
	if (view->writable)
		wanted |= FUSE_POSIX_LOCKS | FUSE_FLOCK_LOCKS | FUSE_ATOMIC_O_TRUNC | FUSE_HANDLE_KILLPRIV_V2;
	out->flags = in->flags & wanted;
	out->flags2 = 0;
	out->max_write = view->writable ? WRITE_LIMIT : 4096;
	out->max_pages = (uint16_t)(READ_LIMIT / (unsigned)getpagesize());
	/* Reads that hang count towards this, and at the limit the kernel holds back those of all other files. */
	out->max_background = 512;
	out->congestion_threshold = 384;
	if (view->writable && (in->flags & FUSE_INIT_EXT) && (in->flags2 & INIT2_PASSTHROUGH) &&
	    passthrough_is_permitted()) {
		out->flags2 = INIT2_PASSTHROUGH;
		memcpy((char *)reply + offsetof(struct fuse_init_out, flags2) + sizeof(out->flags2), &stack_depth,
		       sizeof(stack_depth));
		view->shared->passthrough = true;
	}
}

void negotiate_confirm(struct view *view)
{
	view->shared->passthrough = view->shared->passthrough && kernel_grants_passthrough(view);
}

void negotiate_passthrough(int32_t backing_id, void *reply_end)
{
	struct fuse_open_out *out = (struct fuse_open_out *)reply_end - 1;

	out->open_flags = (out->open_flags & FOPEN_NOFLUSH) | OPEN_PASSTHROUGH;
	memcpy((char *)reply_end - sizeof(backing_id), &backing_id, sizeof(backing_id));
}

int32_t backing_open(const struct view *view, int fd)
{
	/* A stale task's grant may be gone, and passthrough cannot be taken back. */
	bool allowed = view->shared->passthrough && !task_self.stale;
	int id = allowed ? ioctl(view->shared->fuse_fd, BACKING_OPEN, &(struct backing_map){.fd = fd}) : 0;

	return id > 0 ? id : 0;
}

void backing_close(const struct view *view, int32_t backing_id)
{
	ioctl(view->shared->fuse_fd, BACKING_CLOSE, &backing_id);
}
