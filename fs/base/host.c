#include "base/host.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/mount-table.h"
#include "base/text.h"

#define STATX_UNIQUE_MOUNT_ID 0x4000U /* Linux 6.8 */
/* <linux/magic.h> lacks these. */
#define ZFS_MAGIC 0x2fc12fc1
#define BCACHEFS_MAGIC 0xca451a4e
#define JFS_MAGIC 0x3153464a
#define NTFS3_MAGIC 0x7366746e
#define UBIFS_MAGIC 0x24051905

/*
 * Whether device 0:`minor` is a view or a kernel pseudo-filesystem, which no view serves. This reads mountinfo because
 * statfs() on the server's own view would send a FUSE_STATFS that the server, being blocked, could never answer.
 */
static bool device_is_reserved(unsigned minor)
{
	_cleanup_mount_table_ struct mount_table table = {0};
	char device[16];

	if (mount_table_read(&table) < 0)
		return true;
	snprintf(device, sizeof(device), "0:%u", minor);
	for (size_t i = 0; i < table.count; i++)
		if (text_equal(table.entries[i].device, device))
			return table.entries[i].is_reserved;
	/* A btrfs subvolume, or a file of an overlay's lower layer. */
	return false;
}

static bool mount_is_reserved(const struct statx *root)
{
	/* Caches the mounts found not to be reserved, to save reading mountinfo again. */
	static _Thread_local uint64_t unreserved[16];
	/* Older kernels reuse mount ids, so the key includes the root's device, inode number and birth time. */
	uint64_t key = text_hash(text_hash(root->stx_mnt_id ^ (uint64_t)root->stx_dev_minor << 40, "") ^ root->stx_ino ^
					 (uint64_t)root->stx_btime.tv_nsec << 32,
				 "");

	/* Every reserved filesystem has an anonymous device, whose major number is 0. */
	if (root->stx_dev_major || unreserved[key % COUNT_OF(unreserved)] == key)
		return false;
	if (device_is_reserved(root->stx_dev_minor))
		return true;
	unreserved[key % COUNT_OF(unreserved)] = key;
	return false;
}

static struct timespec to_timespec(struct statx_timestamp time)
{
	return (struct timespec){.tv_sec = time.tv_sec, .tv_nsec = time.tv_nsec};
}

/* Without `fresh_mount`, what the kernel has cached of a mounted directory is enough. */
static int statx_unless_reserved(int dir_fd, const char *name, bool fresh_mount, struct statx *ret)
{
	const int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH;
	const unsigned mask = STATX_BASIC_STATS | STATX_BTIME;

	/* AT_STATX_DONT_SYNC sends no FUSE_GETATTR, so it is safe on a view. On a block device it is also current. */
	if (statx(dir_fd, name, flags | AT_STATX_DONT_SYNC, mask | STATX_UNIQUE_MOUNT_ID, ret) < 0)
		return negative_errno(-1);
	if (ret->stx_dev_major)
		return 0;
	if ((ret->stx_attributes & STATX_ATTR_MOUNT_ROOT) && mount_is_reserved(ret))
		return -EDEADLK;
	if (!fresh_mount && S_ISDIR(ret->stx_mode) && (ret->stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return 0;
	return negative_errno(statx(dir_fd, name, flags, mask, ret));
}

static int stat_entry(int dir_fd, const char *name, bool fresh_mount, struct host_stat *ret_stat)
{
	struct statx x;
	int r = statx_unless_reserved(dir_fd, name, fresh_mount, &x);

	if (r < 0)
		return r;
	ret_stat->st = (struct stat){
		.st_dev = makedev(x.stx_dev_major, x.stx_dev_minor),
		.st_ino = x.stx_ino,
		.st_mode = x.stx_mode,
		.st_nlink = x.stx_nlink,
		.st_uid = x.stx_uid,
		.st_gid = x.stx_gid,
		.st_rdev = makedev(x.stx_rdev_major, x.stx_rdev_minor),
		.st_size = (off_t)x.stx_size,
		.st_blksize = (blksize_t)x.stx_blksize,
		.st_blocks = (blkcnt_t)x.stx_blocks,
		.st_atim = to_timespec(x.stx_atime),
		.st_mtim = to_timespec(x.stx_mtime),
		.st_ctim = to_timespec(x.stx_ctime),
	};
	/* overlayfs changes stx_btime on copy-up, so it is trusted only on a block device. */
	ret_stat->birth = x.stx_dev_major && (x.stx_mask & STATX_BTIME)
				  ? (int64_t)((uint64_t)x.stx_btime.tv_sec * SECOND + x.stx_btime.tv_nsec)
				  : 0;
	ret_stat->btime = to_timespec(x.stx_btime);
	ret_stat->has_btime = x.stx_mask & STATX_BTIME;
	ret_stat->mount_root = x.stx_attributes & STATX_ATTR_MOUNT_ROOT;
	return 0;
}

int host_stat(int dir_fd, const char *name, struct host_stat *ret_stat)
{
	return stat_entry(dir_fd, name, true, ret_stat);
}

int host_stat_kind(int dir_fd, const char *name, struct host_stat *ret_stat)
{
	return stat_entry(dir_fd, name, false, ret_stat);
}

static int open_component(int dir_fd, const char *name, int flags)
{
	_cleanup_close_ int fd = file_open_exact(dir_fd, name, O_PATH | O_NOFOLLOW, 0, RESOLVE_BENEATH);
	struct statx x;
	int r = fd < 0 ? fd : statx_unless_reserved(fd, "", false, &x);

	if (r < 0)
		return r;
	if (S_ISLNK(x.stx_mode) && !((flags & O_PATH) && (flags & O_NOFOLLOW)))
		return -ELOOP;
	if ((flags & O_DIRECTORY) && !S_ISDIR(x.stx_mode))
		return -ENOTDIR;
	if (flags & O_PATH)
		return take_fd(&fd);
	return negative_errno(open(file_fd_path(fd).text, (flags & ~O_NOFOLLOW) | O_CLOEXEC));
}

int host_open(int dir_fd, const char *path, int flags)
{
	_cleanup_close_ int held = -1;

	for (;;) {
		int r = file_open_exact(dir_fd, *path ? path : ".", flags, 0, RESOLVE_BENEATH | RESOLVE_NO_XDEV);
		size_t length = strcspn(path, "/");
		char name[NAME_MAX + 1];

		if ((r != -EXDEV && r != -ENAMETOOLONG) || length > NAME_MAX)
			return r;
		/* The path crosses a mount or exceeds PATH_MAX: open and check one component, then retry the rest. */
		snprintf(name, sizeof(name), "%.*s", (int)length, path);
		r = open_component(dir_fd, name, path[length] ? O_PATH | O_DIRECTORY : flags);
		if (r < 0 || !path[length])
			return r;
		close_fd(&held);
		dir_fd = held = r;
		path += length + 1;
	}
}

bool fs_misses_inotify_events(int fd)
{
	/* A list of the local ones, so that another is slower, and never stale. Not vfat or exFAT: they ignore case. */
	static const uint32_t local[] = {
		EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,   BTRFS_SUPER_MAGIC,    TMPFS_MAGIC,       OVERLAYFS_SUPER_MAGIC,
		F2FS_SUPER_MAGIC, NILFS_SUPER_MAGIC, REISERFS_SUPER_MAGIC, SQUASHFS_MAGIC,    EROFS_SUPER_MAGIC_V1,
		CRAMFS_MAGIC,     ISOFS_SUPER_MAGIC, UDF_SUPER_MAGIC,      JFFS2_SUPER_MAGIC, ECRYPTFS_SUPER_MAGIC,
		RAMFS_MAGIC,      HUGETLBFS_MAGIC,   DEVPTS_SUPER_MAGIC,   ZFS_MAGIC,         BCACHEFS_MAGIC,
		JFS_MAGIC,        NTFS3_MAGIC,       UBIFS_MAGIC};
	struct statfs fs;

	if (fstatfs(fd, &fs) < 0)
		return true;
	for (size_t i = 0; i < COUNT_OF(local); i++)
		if ((uint32_t)fs.f_type == local[i])
			return false;
	return true;
}

bool host_same_file(const struct host_stat *a, const struct host_stat *b)
{
	return a->st.st_dev == b->st.st_dev && a->st.st_ino == b->st.st_ino && a->birth == b->birth;
}

uint64_t host_stat_hash(const struct host_stat *stat)
{
	const struct stat *st = &stat->st;
	const uint64_t parts[] = {st->st_dev,
				  st->st_ino,
				  st->st_mode,
				  st->st_nlink,
				  st->st_uid,
				  st->st_gid,
				  (uint64_t)st->st_size,
				  (uint64_t)st->st_mtim.tv_sec,
				  (uint64_t)st->st_mtim.tv_nsec,
				  (uint64_t)st->st_ctim.tv_sec,
				  (uint64_t)st->st_ctim.tv_nsec};
	uint64_t signature = 0;

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		signature = text_hash(signature ^ parts[i], "");
	return signature;
}

bool host_stat_is_racy(const struct host_stat *stat)
{
	int64_t age = clock_wall() - clock_nanoseconds(stat->st.st_ctim);

	/* Timestamps come from the kernel's coarse clock, which advances once a jiffy: at most every 10 ms. */
	return age < 12 * MILLISECOND && age > -SECOND;
}

int host_lock(int fd, int command, struct flock *lock)
{
	return negative_errno(fcntl(fd, command, lock));
}
