/*
 * slowfs BACKING CONTROL MOUNT: shows a directory through FUSE, and lets a test hold up any call. While the file
 * CONTROL/hold.CALL.NAME exists, that call on files whose name starts with NAME and a digit or nothing waits, after
 * making CONTROL/held.CALL.FULL-NAME. A change waits before it is made. tests/e2e/harness/slowfs.py is the other end.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static int backing, control;

static int result(long value)
{
	return value < 0 ? -errno : (int)value;
}

/* Returns the path within the backing directory. */
static const char *pass(const char *call, const char *path)
{
	const char *name = strrchr(path, '/') + 1;
	char hold[2 * NAME_MAX], held[2 * NAME_MAX];

	snprintf(hold, sizeof(hold), "hold.%s.%.*s", call, (int)strcspn(name, "0123456789"), name);
	snprintf(held, sizeof(held), "held.%s.%s", call, name);
	while (faccessat(control, hold, F_OK, 0) == 0) {
		mknodat(control, held, S_IFREG | 0644, 0);
		usleep(20000);
	}
	return path[1] ? path + 1 : ".";
}

static void *on_init(struct fuse_conn_info *connection, struct fuse_config *config)
{
	config->entry_timeout = config->attr_timeout = config->negative_timeout = 0;
	config->use_ino = 1;
	connection->max_background = 1000;
	return NULL;
}

static int on_getattr(const char *path, struct stat *st, __attribute__((unused)) struct fuse_file_info *file)
{
	return result(fstatat(backing, pass("stat", path), st, AT_SYMLINK_NOFOLLOW));
}

static int on_create(const char *path, mode_t mode, struct fuse_file_info *file)
{
	int fd = result(openat(backing, pass("open", path), file->flags, mode));

	file->fh = (uint64_t)fd;
	/* So that each read is one call, which not even SIGKILL ends. */
	file->direct_io = 1;
	return fd < 0 ? fd : 0;
}

static int on_open(const char *path, struct fuse_file_info *file)
{
	return on_create(path, 0, file);
}

static int on_read(const char *path, char *data, size_t size, off_t offset, struct fuse_file_info *file)
{
	pass("read", path);
	return result(pread((int)file->fh, data, size, offset));
}

static int on_write(const char *path, const char *data, size_t size, off_t offset, struct fuse_file_info *file)
{
	pass("write", path);
	return result(pwrite((int)file->fh, data, size, offset));
}

static int on_flush(const char *path, __attribute__((unused)) struct fuse_file_info *file)
{
	pass("close", path);
	return 0;
}

static int on_fsync(const char *path, int data_only __attribute__((unused)),
		    __attribute__((unused)) struct fuse_file_info *file)
{
	pass("fsync", path);
	return 0;
}

static int on_lock(const char *path, struct fuse_file_info *file, int command, struct flock *lock)
{
	pass(lock->l_type == F_UNLCK ? "unlock" : "lock", path);
	lock->l_pid = 0;
	return result(fcntl((int)file->fh, command == F_GETLK ? F_OFD_GETLK : F_OFD_SETLK, lock));
}

static int on_flock(const char *path, struct fuse_file_info *file, int operation)
{
	pass(operation & LOCK_UN ? "unflock" : "flock", path);
	return result(flock((int)file->fh, operation));
}

static int on_release(__attribute__((unused)) const char *path, struct fuse_file_info *file)
{
	return result(close((int)file->fh));
}

static int on_readdir(const char *path, void *reply, fuse_fill_dir_t fill, __attribute__((unused)) off_t offset,
		      __attribute__((unused)) struct fuse_file_info *file,
		      __attribute__((unused)) enum fuse_readdir_flags flags)
{
	DIR *directory = fdopendir(openat(backing, pass("list", path), O_RDONLY | O_DIRECTORY));

	if (!directory)
		return -errno;
	for (const struct dirent *entry; (entry = readdir(directory));)
		fill(reply, entry->d_name, NULL, 0, 0);
	return closedir(directory);
}

static int on_mkdir(const char *path, mode_t mode)
{
	return result(mkdirat(backing, pass("mkdir", path), mode));
}

static int on_unlink(const char *path)
{
	return result(unlinkat(backing, pass("unlink", path), 0));
}

static int on_rename(const char *from, const char *to, unsigned flags)
{
	return result(renameat2(backing, pass("rename", from), backing, to + 1, flags));
}

int main(int argc, char **argv)
{
	static const struct fuse_operations operations = {
		.init = on_init,
		.getattr = on_getattr,
		.create = on_create,
		.open = on_open,
		.read = on_read,
		.write = on_write,
		.flush = on_flush,
		.fsync = on_fsync,
		.lock = on_lock,
		.flock = on_flock,
		.release = on_release,
		.readdir = on_readdir,
		.mkdir = on_mkdir,
		.unlink = on_unlink,
		.rename = on_rename,
	};

	if (argc != 4)
		return 2;
	backing = open(argv[1], O_PATH | O_DIRECTORY);
	control = open(argv[2], O_PATH | O_DIRECTORY);
	return fuse_main(4,
			 ((char *[]){argv[0], (char[]){"-f"}, (char[]){"-omax_threads=300,max_idle_threads=300"},
				     argv[3], NULL}),
			 &operations, NULL);
}
