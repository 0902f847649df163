#include "server/session-dir.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/pattern.h"
#include "server/mount.h"

#define LOCK_LIMIT (60 * SECOND)

static bool try_lock(int fd, const char *path)
{
	struct stat held, named;

	/* The last holder may have removed the directory, and a lock on that one excludes nobody. */
	return flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &held) == 0 && lstat(path, &named) == 0 &&
	       held.st_ino == named.st_ino;
}

int session_dir_lock(const char *runtime_dir, const char *name, struct error *err)
{
	_cleanup_free_ char *path = path_join(runtime_dir, name);

	for (int64_t start = clock_now(); clock_now() - start < LOCK_LIMIT;) {
		_cleanup_close_ int fd = -1;

		if (mkdir(path, 0700) < 0 && errno != EEXIST)
			return error_set_errno(err, ERR_RUNTIME_IO, errno, "cannot make %s", path);
		fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (fd < 0 && errno != ENOENT)
			return error_set_errno(err, ERR_RUNTIME_IO, errno, "cannot open %s", path);
		if (fd >= 0 && try_lock(fd, path))
			return take_fd(&fd);
		clock_sleep(clock_now() - start < 10 * MILLISECOND ? 100 * MICROSECOND : 2 * MILLISECOND);
	}
	return error_set(err, ERR_SERVER_UNRESPONSIVE, "another isoctl has held %s for a minute", path);
}

void session_dir_unlock(int lock_fd, const char *runtime_dir, const char *name)
{
	_cleanup_free_ char *path = path_join(runtime_dir, name);

	rmdir(path);
	flock(lock_fd, LOCK_UN);
}

void session_dir_sweep(const char *runtime_dir)
{
	DIR *directory = opendir(runtime_dir);

	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		_cleanup_error_ struct error ignored = {0};
		_cleanup_free_ char *path = path_join(runtime_dir, entry->d_name);
		_cleanup_close_ int fd = -1;
		struct stat st;

		/* A view under `wrap` is made without its own lock. Its name is no id. */
		if (session_id_check(entry->d_name, &ignored) < 0)
			continue;
		fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (fd >= 0 && fstat(fd, &st) == 0 && (st.st_mode & 0777) == 0700 && try_lock(fd, path))
			session_dir_unlock(fd, runtime_dir, entry->d_name);
	}
	if (directory)
		closedir(directory);
}

int session_dir_use(int lock_fd, struct error *err)
{
	if (fcntl(lock_fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}) < 0)
		return error_set_errno(err, ERR_RUNTIME_IO, errno, "cannot lock the session's runtime directory");
	return 0;
}

bool session_dir_is_used(int lock_fd)
{
	struct flock lock = {.l_type = F_WRLCK};

	return fcntl(lock_fd, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

char *session_dir_view_path(const char *runtime_dir, const char *id)
{
	return xasprintf("%s/%s/view", runtime_dir, id);
}

char *session_dir_successor_path(const char *runtime_dir, const char *id)
{
	return xasprintf("%s/%s/successor", runtime_dir, id);
}

/* sun_path holds only 108 bytes, so the address goes through /proc/self/fd. Returns the directory's descriptor. */
static int make_address(const char *runtime_dir, const char *id, const char *name, struct sockaddr_un *ret)
{
	_cleanup_free_ char *path = path_join(runtime_dir, id);
	int fd = negative_errno(open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));

	*ret = (struct sockaddr_un){.sun_family = AF_UNIX};
	snprintf(ret->sun_path, sizeof(ret->sun_path), "/proc/self/fd/%d/%.64s", fd, name);
	return fd;
}

int session_dir_listen_at(const char *runtime_dir, const char *id, const char *name, struct error *err)
{
	struct sockaddr_un address;
	_cleanup_close_ int dir_fd = make_address(runtime_dir, id, name, &address);
	_cleanup_close_ int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (dir_fd < 0 || fd < 0 || fchmod(fd, 0600) < 0 ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
		return error_set_errno(err, ERR_RUNTIME_IO, dir_fd < 0 ? dir_fd : errno,
				       "cannot make the socket %s/%s/%s", runtime_dir, id, name);
	return take_fd(&fd);
}

int session_dir_listen(const char *runtime_dir, const char *id, struct error *err)
{
	return session_dir_listen_at(runtime_dir, id, "control", err);
}

int session_dir_connect_at(const char *runtime_dir, const char *id, const char *name)
{
	struct sockaddr_un address;
	_cleanup_close_ int dir_fd = make_address(runtime_dir, id, name, &address);
	_cleanup_close_ int fd =
		dir_fd < 0 ? dir_fd : negative_errno(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
	int r = fd < 0 ? fd : negative_errno(connect(fd, (struct sockaddr *)&address, sizeof(address)));

	if (r == -ENOENT || r == -ECONNREFUSED)
		return -ESRCH;
	return r < 0 ? r : take_fd(&fd);
}

int session_dir_connect(const char *runtime_dir, const char *id)
{
	return session_dir_connect_at(runtime_dir, id, "control");
}

int session_dir_list_sandboxes(const char *runtime_dir, const char *id, struct strings *out)
{
	_cleanup_free_ char *path = path_join(runtime_dir, id);
	DIR *directory = opendir(path);

	if (!directory)
		return errno == ENOENT ? 0 : negative_errno(-1);
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (text_after(entry->d_name, SANDBOX_SOCKET_PREFIX))
			strings_add(out, entry->d_name);
	closedir(directory);
	return 0;
}

void session_dir_remove(const char *runtime_dir, const char *id, const char *name)
{
	_cleanup_free_ char *path = xasprintf("%s/%s/%s", runtime_dir, id, name);

	unlink(path);
}

bool session_dir_is_served(const char *runtime_dir, const char *id)
{
	_cleanup_close_ int fd = session_dir_connect(runtime_dir, id);

	return fd != -ESRCH;
}

int session_dir_clean(const char *runtime_dir, const char *id, struct error *err)
{
	_cleanup_free_ char *control = xasprintf("%s/%s/control", runtime_dir, id);
	_cleanup_free_ char *view = session_dir_view_path(runtime_dir, id);
	_cleanup_free_ char *successor = session_dir_successor_path(runtime_dir, id);
	_cleanup_strings_ struct strings sandboxes = {0};
	int r;

	unlink(successor);
	session_dir_list_sandboxes(runtime_dir, id, &sandboxes);
	for (size_t i = 0; i < sandboxes.count; i++)
		session_dir_remove(runtime_dir, id, sandboxes.items[i]);
	/* Unmount until rmdir() stops failing with EBUSY: mounts can be stacked. */
	while ((r = negative_errno(rmdir(view))) == -EBUSY)
		if (mount_remove(view, err) < 0)
			return -1;
	if ((r < 0 && r != -ENOENT) || (unlink(control) < 0 && errno != ENOENT))
		return error_set_errno(err, ERR_RUNTIME_IO, errno, "cannot clean %s/%s", runtime_dir, id);
	return 0;
}
