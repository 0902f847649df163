#include "wrap/machine.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

#define ARGUMENTS_SIZE_LIMIT ((size_t)64 << 20)

static enum file_type look(const char *path, char **ret_target)
{
	struct statx st;

	/* AT_STATX_DONT_SYNC: a mount whose server hangs must not hold up a sandbox that never goes there. */
	if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC, STATX_TYPE, &st) < 0)
		return FILE_MISSING;
	if (S_ISLNK(st.stx_mode))
		return !ret_target || (*ret_target = file_read_link(AT_FDCWD, path)) ? FILE_LINK : FILE_MISSING;
	if (S_ISCHR(st.stx_mode) || S_ISBLK(st.stx_mode))
		return FILE_DEVICE;
	return S_ISDIR(st.stx_mode) ? FILE_DIRECTORY : S_ISREG(st.stx_mode) ? FILE_REGULAR : FILE_SOCKET;
}

static int resolve(const char *path, char **ret_path)
{
	*ret_path = realpath(path, NULL);
	return *ret_path ? 0 : negative_errno(-1);
}

static char *find_fd(int fd)
{
	_cleanup_free_ char *path = realpath(file_fd_path(fd).text, NULL);
	struct stat held, named;

	if (!path || fstat(fd, &held) < 0 || stat(path, &named) < 0)
		return NULL;
	return held.st_dev == named.st_dev && held.st_ino == named.st_ino ? TAKE(path) : NULL;
}

/* Returns whether the directory could be read. */
static bool list(const char *path, size_t limit, struct strings *out)
{
	DIR *directory = opendir(path);

	for (const struct dirent *entry; directory && out->count < limit && (entry = readdir(directory));)
		if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
			strings_add(out, entry->d_name);
	return directory && closedir(directory) == 0;
}

static bool is_empty(const char *path)
{
	_cleanup_strings_ struct strings names = {0};
	struct stat st;

	if (stat(path, &st) < 0)
		return false;
	return S_ISDIR(st.st_mode) ? list(path, 1, &names) && !names.count : S_ISREG(st.st_mode) && !st.st_size;
}

static bool fd_is_empty(int fd)
{
	struct pollfd ended = {fd, POLLIN};
	struct stat st, null;

	if (fstat(fd, &st) < 0)
		return false;
	if (S_ISFIFO(st.st_mode))
		return poll(&ended, 1, 0) > 0 && ended.revents == POLLHUP;
	if (S_ISCHR(st.st_mode))
		return stat("/dev/null", &null) == 0 && st.st_rdev == null.st_rdev;
	return S_ISREG(st.st_mode) && pread(fd, &(char){0}, 1, lseek(fd, 0, SEEK_CUR)) == 0;
}

static int consume_fd(int fd, struct buffer *out)
{
	int r = file_read(fd, ARGUMENTS_SIZE_LIMIT, out);

	close(fd);
	return r;
}

static void list_root(struct strings *out)
{
	list("/", SIZE_MAX, out);
	strings_sort_unique(out);
}

const struct machine this_machine = {look, resolve, find_fd, is_empty, fd_is_empty, consume_fd, list_root};
