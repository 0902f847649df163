#include "record/originals.h"

#include <inttypes.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/alloc.h"
#include "base/file.h"

#define STEP ((off_t)1 << 20)

struct original_name original_name(uint64_t number)
{
	struct original_name name;

	snprintf(name.text, sizeof(name.text), "%" PRIu64, number);
	return name;
}

uint64_t original_cost(const struct file_state *state)
{
	uint64_t allocated = (uint64_t)state->kibibytes << 10;

	/* Some filesystems count no blocks. */
	return allocated && allocated < (uint64_t)state->size ? allocated : (uint64_t)state->size;
}

int original_link(int fd, int dir_fd, const char *name)
{
	return negative_errno(linkat(AT_FDCWD, file_fd_path(fd).text, dir_fd, name, AT_SYMLINK_FOLLOW));
}

/* Returns how much it has copied. copy_file_range() does not work between all filesystems. */
static int copy_step(int from, int to, off_t at, size_t size)
{
	ssize_t copied = copy_file_range(from, &(off_t){at}, to, &(off_t){at}, size, 0);
	_cleanup_free_ char *bytes = NULL;

	if (copied > 0)
		return (int)copied;
	bytes = xrealloc(NULL, size, 1);
	copied = pread(from, bytes, size, at);
	return negative_errno(copied > 0 ? pwrite(to, bytes, (size_t)copied, at) : copied);
}

int original_copy_content(int fd, int to_fd)
{
	_cleanup_close_ int from = open(file_fd_path(fd).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	off_t size = from < 0 ? -1 : lseek(from, 0, SEEK_END), at = 0;

	if (size < 0)
		return negative_errno(-1);
	if (ioctl(to_fd, FICLONE, from) == 0)
		return 0;
	while ((at = lseek(from, at, SEEK_DATA)) >= 0 && at < size) {
		off_t hole = lseek(from, at, SEEK_HOLE);
		int copied = hole < 0 ? negative_errno(-1)
				      : copy_step(from, to_fd, at, (size_t)(hole - at < STEP ? hole - at : STEP));

		if (copied <= 0)
			return copied;
		at += copied;
	}
	return at < 0 && errno != ENXIO ? negative_errno(-1) : negative_errno(ftruncate(to_fd, size));
}

static int copy_regular(int fd, int dir_fd, const char *name)
{
	_cleanup_close_ int to_fd = negative_errno(openat(dir_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
	int r = to_fd < 0 ? to_fd : original_copy_content(fd, to_fd);

	if (r == 0)
		r = negative_errno(fsync(to_fd));
	if (r < 0 && to_fd >= 0)
		unlinkat(dir_fd, name, 0);
	return r;
}

int original_copy(int fd, const struct file_state *state, int dir_fd, const char *name)
{
	_cleanup_free_ char *text = S_ISLNK(state->mode) ? file_read_link(fd, "") : NULL;

	if (S_ISREG(state->mode))
		return copy_regular(fd, dir_fd, name);
	if (S_ISLNK(state->mode))
		return negative_errno(text ? symlinkat(text, dir_fd, name) : -1);
	if (S_ISCHR(state->mode) || S_ISBLK(state->mode))
		return -EPERM;
	return negative_errno(mknodat(dir_fd, name, (state->mode & S_IFMT) | 0600, 0));
}
