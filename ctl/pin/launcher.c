#include "pin/launcher.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"

/* The copy is held in memory for as long as the launcher runs. */
#define LAUNCHER_LIMIT ((size_t)1 << 30)

static int open_regular(struct launcher *launcher, struct error *err)
{
	/* O_PATH: opening a FIFO would wait for a writer, and opening a device may act on it. */
	_cleanup_close_ int handle = negative_errno(open(launcher->path, O_PATH | O_CLOEXEC));
	int r = handle < 0 ? handle : negative_errno(fstat(handle, &launcher->file));

	if (r == -ENOENT || r == -ENOTDIR || r == -ELOOP)
		return error_set_errno(err, ERR_PIN_MISSING, r, "the launcher %s is not at %s", launcher->name,
				       launcher->shown_path);
	if (r == 0 && !S_ISREG(launcher->file.st_mode))
		return error_set(err, ERR_PIN_NOT_REGULAR, "the launcher %s, at %s, is not a regular file",
				 launcher->name, launcher->shown_path);
	/* O_NONBLOCK: otherwise another process's lease (F_SETLEASE) would block the open. */
	if (r == 0)
		r = negative_errno(open(file_fd_path(handle).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
	return r < 0 ? error_set_errno(err, ERR_IO_FAILED, r, "cannot open the launcher %s", launcher->shown_path) : r;
}

static int hash_sealed(int fd, struct digest *ret)
{
	struct stat st;
	void *data;

	if (fstat(fd, &st) < 0)
		return negative_errno(-1);
	if (!st.st_size) {
		*ret = digest_of("", 0);
		return 0;
	}
	data = mmap(NULL, (size_t)st.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	if (data == MAP_FAILED)
		return negative_errno(-1);
	*ret = digest_of(data, (size_t)st.st_size);
	return negative_errno(munmap(data, (size_t)st.st_size));
}

static int copy_and_hash(struct launcher *launcher, int from, struct error *err)
{
	int r = launcher->fd = file_executable_memory("isoview-launcher");

	if (r == -EACCES)
		return error_set(err, ERR_MEMFD_UNAVAILABLE, "this machine forbids running a program from memory");
	if (r >= 0)
		r = (size_t)launcher->file.st_size > LAUNCHER_LIMIT ? -EFBIG
								    : file_copy(from, launcher->fd, LAUNCHER_LIMIT);
	if (r == -EFBIG)
		return error_set(err, ERR_PIN_TOO_LARGE, "the launcher %s is larger than the limit of 1 GiB",
				 launcher->shown_path);
	/* Sealed before it is hashed: until then, another process of this user could write to it through /proc. */
	if (r < 0 || (r = file_seal(launcher->fd)) < 0 || (r = hash_sealed(launcher->fd, &launcher->digest)) < 0)
		return error_set_errno(err, r == -ENOMEM || r == -EMFILE ? ERR_OUT_OF_RESOURCES : ERR_IO_FAILED, r,
				       "cannot copy the launcher %s", launcher->shown_path);
	return 0;
}

int launcher_read(const char *name, const char *path, bool full_paths, struct launcher **ret, struct error *err)
{
	_cleanup_launcher_ struct launcher *launcher = xcalloc(1, sizeof(*launcher));
	_cleanup_close_ int fd = -1;

	*launcher = (struct launcher){xstrdup(name), xstrdup(path),
				      full_paths ? xstrdup(path) : xasprintf(".../%s", path_name(path)), .fd = -1};
	fd = open_regular(launcher, err);
	if (fd < 0 || copy_and_hash(launcher, fd, err) < 0)
		return -1;
	*ret = TAKE(launcher);
	return 0;
}

void launcher_freep(struct launcher **launcher)
{
	if (!*launcher)
		return;
	close_fd(&(*launcher)->fd);
	free((*launcher)->name);
	free((*launcher)->path);
	free((*launcher)->shown_path);
	free(TAKE(*launcher));
}

void launcher_arguments(const struct launcher *launcher, char *const *arguments, struct strings *argv)
{
	if (launcher)
		strings_add(argv, launcher->path);
	strings_add_all(argv, (const char *const *)arguments);
}
