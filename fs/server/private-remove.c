#include "server/private-remove.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "policy/spec.h"

/* Directories that wait to be emptied, side by side, under names that end in their number. */
struct trash {
	char *prefix;
	unsigned long count;
};

static int move_to_trash(struct trash *trash, int dir_fd, const char *name)
{
	_cleanup_free_ char *path = xasprintf("%s%lu", trash->prefix, trash->count++);

	return negative_errno(renameat(dir_fd, name, AT_FDCWD, path));
}

/*
 * Removes what is in one directory of the trash, and then the directory. A subdirectory is moved into the trash for a
 * later turn, so that no depth of nesting runs out of stack, descriptors or PATH_MAX.
 */
static int remove_level(struct trash *trash, unsigned long number)
{
	_cleanup_free_ char *path = xasprintf("%s%lu", trash->prefix, number);
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), r = 0;
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);

	if (!directory)
		return negative_errno(-1);
	for (const struct dirent *entry; r == 0 && (entry = readdir(directory));) {
		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..") ||
		    unlinkat(fd, entry->d_name, entry->d_type == DT_DIR ? AT_REMOVEDIR : 0) == 0)
			continue;
		if (errno != EISDIR && errno != ENOTEMPTY && errno != EEXIST) {
			r = -errno;
			break;
		}
		/* Go's module cache, for one, is read-only. */
		fchmodat(fd, entry->d_name, 0700, 0);
		r = move_to_trash(trash, fd, entry->d_name);
	}
	closedir(directory);
	return r < 0 ? r : negative_errno(rmdir(path));
}

int private_dir_remove(const char *state_dir, const char *id, struct error *err)
{
	_cleanup_free_ char *path = xasprintf("%s/" PRIVATE_DIRECTORY "/%s", state_dir, id);
	/* No id starts with a dot. */
	_cleanup_free_ char *prefix =
		xasprintf("%s/" PRIVATE_DIRECTORY "/.removing-%d-%lld-", state_dir, getpid(), (long long)clock_wall());
	struct trash trash = {prefix};
	int r;

	if (rmdir(path) == 0 || errno == ENOENT)
		return 0;
	r = move_to_trash(&trash, AT_FDCWD, path);
	for (unsigned long number = 0; r >= 0 && number < trash.count; number++)
		r = remove_level(&trash, number);
	return r < 0 ? error_set_errno(err, ERR_STATE_IO, r,
				       "cannot remove the private files of %s; what is left is in %s*", id, prefix)
		     : 0;
}
