#include "generation/cgroup.h"

#include <fcntl.h>
#include <ftw.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/alloc.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

static const char *find_cgroup2_mount(void)
{
	static const char *const mount_points[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
	struct statfs fs;

	for (size_t i = 0; i < COUNT_OF(mount_points); i++)
		if (statfs(mount_points[i], &fs) == 0 && fs.f_type == CGROUP2_SUPER_MAGIC)
			return mount_points[i];
	return NULL;
}

static char *find_own_cgroup(void)
{
	_cleanup_buffer_ struct buffer text = {0};
	const char *mount = find_cgroup2_mount(), *own;

	if (!mount || file_read_path("/proc/self/cgroup", 65536, &text) < 0)
		return NULL;
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
		if ((own = text_after(line, "0::/")) && !text_after(own, "..") && text_is_utf8(own))
			return *own ? path_join(mount, own) : xstrdup(mount);
	return NULL;
}

char *cgroup_make(void)
{
	_cleanup_free_ char *own = find_own_cgroup();
	_cleanup_free_ char *path = own ? xasprintf("%s/isoview-%.16s", own, digest_random().hex) : NULL;

	if (!path || mkdir(path, 0755) < 0)
		return NULL;
	/* Linux has had cgroup.kill since 5.14. */
	if (cgroup_kill(path) == 0)
		return TAKE(path);
	rmdir(path);
	return NULL;
}

static int write_control(const char *path, const char *name, char value)
{
	_cleanup_free_ char *file = path_join(path, name);
	_cleanup_close_ int fd = negative_errno(open(file, O_WRONLY | O_CLOEXEC));

	return fd < 0 ? fd : file_write(fd, &value, 1);
}

int cgroup_enter(const char *path)
{
	return write_control(path, "cgroup.procs", '0');
}

int cgroup_kill(const char *path)
{
	return write_control(path, "cgroup.kill", '1');
}

int cgroup_is_populated(const char *path)
{
	_cleanup_free_ char *file = path_join(path, "cgroup.events");
	_cleanup_buffer_ struct buffer text = {0};
	int r = file_read_path(file, 4096, &text);

	/* ENODEV: it was removed after the file was opened. */
	return r == -ENODEV ? -ENOENT : r < 0 ? r : !strstr(buffer_text(&text), "populated 0");
}

static int remove_directory(const char *path, _unused_ const struct stat *st, int kind, _unused_ struct FTW *position)
{
	return kind == FTW_DP ? rmdir(path) : 0;
}

int cgroup_remove(const char *path)
{
	return negative_errno(nftw(path, remove_directory, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT));
}
