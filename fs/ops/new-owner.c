#include "ops/new-owner.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/text.h"

/* File times come from the kernel's coarse clock, which lags by up to a jiffy. */
#define CLOCK_LAG (20 * MILLISECOND)

static bool needs_chown(const struct fuse_ctx *caller)
{
	return geteuid() == 0 && (caller->uid != 0 || caller->gid != getegid());
}

static void give(const struct fuse_ctx *caller, int dir_fd, int fd)
{
	struct stat directory;

	/* On a filesystem without owners the file stays as it is. */
	if (fstat(dir_fd, &directory) < 0 ||
	    fchownat(fd, "", caller->uid, decide_new_group(&directory, caller->gid), AT_EMPTY_PATH) < 0)
		return;
}

void new_owner_set(fuse_req_t req, int dir_fd, int fd)
{
	if (needs_chown(fuse_req_ctx(req)))
		give(fuse_req_ctx(req), dir_fd, fd);
}

static bool is_empty_directory(int path_fd)
{
	_cleanup_close_ int fd = host_open(path_fd, "", O_RDONLY | O_DIRECTORY);
	_Alignas(struct dirent64) char entries[2 * sizeof(struct dirent64)];
	ssize_t length = fd < 0 ? -1 : getdents64(fd, entries, sizeof(entries));
	const struct dirent64 *entry;

	for (ssize_t at = 0; at < length; at += entry->d_reclen) {
		entry = (const void *)(entries + at);
		if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
			return false;
	}
	return length >= 0;
}

/* Without a birth time, it must at least hold nothing that the caller could not have made. */
static bool is_new(int fd, mode_t type, int64_t began)
{
	struct host_stat stat;

	if (host_stat(fd, "", &stat) < 0 || (stat.st.st_mode & S_IFMT) != type || stat.st.st_uid != 0)
		return false;
	if (!S_ISDIR(type) && (stat.st.st_nlink > 1 || (S_ISREG(type) && stat.st.st_size)))
		return false;
	return stat.birth ? stat.birth >= began - CLOCK_LAG : !S_ISDIR(type) || is_empty_directory(fd);
}

void new_owner_set_at(fuse_req_t req, int dir_fd, const char *name, mode_t type, int64_t began)
{
	_cleanup_close_ int fd = needs_chown(fuse_req_ctx(req)) ? host_open(dir_fd, name, O_PATH | O_NOFOLLOW) : -1;

	if (fd >= 0 && is_new(fd, type, began))
		give(fuse_req_ctx(req), dir_fd, fd);
}
