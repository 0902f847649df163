#include "session/private-dir.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "rules/private-dirs.h"

int private_dir_prepare(const struct rules *rules, struct error *err)
{
	_cleanup_free_ char *path = spec_private_dir(&rules->spec);
	_cleanup_host_ struct host host = {-1, -1};
	int r = file_make_directories(path, 0700);

	if (r == 0) {
		host_attach(&rules->spec, &host);
		r = private_dirs_begin(rules, &host);
	}
	return r < 0 ? error_set_errno(err, ERR_STATE_IO, r, "cannot make the private directories in %s", path) : 0;
}

/*
 * Removes what is in the directory `name` of `top_fd`, and then the directory. A subdirectory is moved up into
 * `top_fd` for a later turn, so that no depth of nesting runs out of stack, descriptors or PATH_MAX.
 */
static int remove_level(int top_fd, const char *name, unsigned long *moved)
{
	int fd = openat(top_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), r = 0;
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);

	if (!directory)
		return negative_errno(-1);
	for (const struct dirent *entry; r == 0 && (entry = readdir(directory));) {
		_cleanup_free_ char *next = NULL;

		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..") || unlinkat(fd, entry->d_name, 0) == 0)
			continue;
		if (errno != EISDIR) {
			r = -errno;
			break;
		}
		/* Go's module cache, for one, is read-only. */
		fchmodat(fd, entry->d_name, 0700, 0);
		next = xasprintf("%lu", ++*moved);
		r = negative_errno(renameat(fd, entry->d_name, top_fd, next));
	}
	closedir(directory);
	return r < 0 ? r : negative_errno(unlinkat(top_fd, name, AT_REMOVEDIR));
}

int private_dir_remove(const char *state_dir, const char *id, struct error *err)
{
	_cleanup_free_ char *path = xasprintf("%s/" PRIVATE_DIRECTORY "/%s", state_dir, id);
	/* No id starts with a dot. */
	_cleanup_free_ char *trash = xasprintf("%s/" PRIVATE_DIRECTORY "/.removing-XXXXXX", state_dir);
	_cleanup_close_ int top_fd = -1;
	unsigned long moved = 0;
	int r;

	if (rmdir(path) == 0 || errno == ENOENT)
		return 0;
	r = top_fd = negative_errno(mkdtemp(trash) ? open(trash, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1);
	if (r >= 0)
		r = negative_errno(renameat(AT_FDCWD, path, top_fd, "0"));
	for (unsigned long level = 0; r >= 0 && level <= moved; level++) {
		_cleanup_free_ char *name = xasprintf("%lu", level);

		r = remove_level(top_fd, name, &moved);
	}
	if (top_fd >= 0 && rmdir(trash) < 0 && r >= 0)
		r = -errno;
	return r < 0 ? error_set_errno(err, ERR_STATE_IO, r,
				       "cannot remove the private files of %s; what is left is in %s", id, trash)
		     : 0;
}
