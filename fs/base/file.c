#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/path.h"

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

int file_read(int fd, size_t limit, struct buffer *out)
{
	size_t start = out->length, chunk = 4096;
	struct stat st;

	if (fstat(fd, &st) == 0 && S_ISREG(st.st_mode)) {
		if ((uint64_t)st.st_size > limit)
			return -EFBIG;
		buffer_reserve(out, (size_t)st.st_size + chunk);
	}
	for (;;) {
		char *end = buffer_reserve(out, chunk);
		int got = negative_errno(read(fd, end, out->capacity - out->length - 1));

		buffer_truncate(out, out->length + (got > 0 ? (size_t)got : 0));
		if (got <= 0 && got != -EINTR)
			return got;
		if (out->length - start > limit)
			return -EFBIG;
	}
}

int file_read_path(const char *path, size_t limit, struct buffer *out)
{
	_cleanup_close_ int fd = negative_errno(open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC));

	return fd < 0 ? fd : file_read(fd, limit, out);
}

ssize_t file_read_at(int fd, void *data, size_t length, uint64_t offset)
{
	size_t done = 0;
	ssize_t got = 0;

	while (done < length && (got = pread(fd, (char *)data + done, length - done, (off_t)(offset + done))) > 0)
		done += (size_t)got;
	return got < 0 ? negative_errno(-1) : (ssize_t)done;
}

int file_write(int fd, const void *data, size_t length)
{
	for (size_t done = 0; done < length;) {
		int written = negative_errno(write(fd, (const char *)data + done, length - done));

		if (written < 0 && written != -EINTR)
			return written;
		done += written > 0 ? (size_t)written : 0;
	}
	return 0;
}

int file_from_memory(const char *name, const void *data, size_t length)
{
	_cleanup_close_ int fd = negative_errno(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
	int r = fd < 0 ? fd : file_write(fd, data, length);

	if (r == 0)
		r = file_seal(fd);
	return r < 0 ? r : take_fd(&fd);
}

int file_executable_memory(const char *name)
{
	/* MFD_EXEC is required where vm.memfd_noexec is 1. Kernels before 6.3 reject the flag with EINVAL. */
	int fd = negative_errno(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING | MFD_EXEC));

	return fd == -EINVAL ? negative_errno(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING)) : fd;
}

int file_copy(int from, int to, size_t limit)
{
	for (size_t done = 0; done <= limit;) {
		int copied = negative_errno(sendfile(to, from, NULL, limit + 1 - done));

		if (copied <= 0 && copied != -EINTR)
			return copied;
		done += copied > 0 ? (size_t)copied : 0;
	}
	return -EFBIG;
}

int file_seal(int fd)
{
	if (lseek(fd, 0, SEEK_SET) < 0)
		return negative_errno(-1);
	return negative_errno(fcntl(fd, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE));
}

int file_open_exact(int dir_fd, const char *path, int flags, mode_t mode, uint64_t resolve)
{
	struct open_how how = {
		.flags = (unsigned)(flags | O_CLOEXEC),
		.mode = flags & O_CREAT ? mode & 07777 : 0,
		.resolve = resolve | RESOLVE_NO_SYMLINKS,
	};

	return negative_errno(syscall(SYS_openat2, dir_fd, path, &how, sizeof(how)));
}

int file_make_directories(const char *path, mode_t mode)
{
	int r = negative_errno(mkdir(path, mode));

	if (r == -ENOENT) {
		_cleanup_free_ char *parent = path_parent(path);

		if (!strcmp(parent, path))
			return r;
		r = file_make_directories(parent, mode);
		if (r == 0)
			r = negative_errno(mkdir(path, mode));
	}
	return r == -EEXIST ? 0 : r;
}

/* Not nftw() with FTW_MOUNT: on overlayfs a file may have another st_dev than its directory, and be passed over. */
int file_remove_tree(int dir_fd, const char *name)
{
	_cleanup_close_ int fd = -1;
	DIR *directory;
	int r = 0;

	if (unlinkat(dir_fd, name, 0) == 0)
		return 0;
	if (errno != EISDIR)
		return negative_errno(-1);
	fd = dir_fd == AT_FDCWD ? negative_errno(open(name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC))
				: file_open_exact(dir_fd, name, O_RDONLY | O_DIRECTORY, 0, RESOLVE_NO_XDEV);
	if (fd < 0 || !(directory = fdopendir(fd)))
		return fd < 0 ? fd : negative_errno(-1);
	take_fd(&fd);
	for (const struct dirent *entry; (entry = readdir(directory));) {
		bool is_dot = !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..");
		int removed = is_dot ? 0 : file_remove_tree(dirfd(directory), entry->d_name);

		r = r < 0 ? r : removed;
	}
	closedir(directory);
	return r < 0 ? r : negative_errno(unlinkat(dir_fd, name, AT_REMOVEDIR));
}

char *file_read_link(int dir_fd, const char *name)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(dir_fd, name, target, sizeof(target));

	return length < 0 ? NULL : xstrndup(target, (size_t)length);
}

struct fd_path file_fd_path(int fd)
{
	struct fd_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

DIR *file_open_stream(int fd)
{
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);

	if (fd >= 0 && !directory)
		alloc_fail();
	return directory;
}
