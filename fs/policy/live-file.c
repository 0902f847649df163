#include "policy/live-file.h"

#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/host.h"

bool live_file_fail(struct live_file *file, enum live_file_state state, char *cause)
{
	free(file->cause);
	file->state = state;
	file->cause = cause;
	return false;
}

bool live_file_read(const char *path, struct live_file *file, struct buffer *out)
{
	_cleanup_close_ int fd = -1;
	struct host_stat stat;
	int r = host_stat(AT_FDCWD, path, &stat);

	if (r == 0) {
		file->stat_hash = host_stat_hash(&stat);
		file->racy = host_stat_is_racy(&stat);
		file->linked = stat.st.st_nlink > 1;
		if (!S_ISREG(stat.st.st_mode))
			return live_file_fail(file, LIVE_FILE_UNREADABLE, xstrdup("it is not a regular file"));
		/* O_NONBLOCK: a FIFO swapped in at this moment must not hang the server. */
		fd = file_open_exact(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0, 0);
		r = fd < 0 ? fd : file_read(fd, LIVE_FILE_SIZE_LIMIT, out);
	}
	if (r == -ENOENT || r == -ENOTDIR)
		return live_file_fail(file, LIVE_FILE_MISSING, xstrdup("it does not exist"));
	if (r == -EFBIG)
		return live_file_fail(file, LIVE_FILE_CORRUPT, xstrdup("it is over the limit of 16 MiB"));
	if (r < 0)
		return live_file_fail(file, LIVE_FILE_UNREADABLE, xstrdup(strerror(-r)));
	file->state = LIVE_FILE_OK;
	return true;
}

const char *live_file_state_name(enum live_file_state state)
{
	static const char *const names[] = {"none", "ok", "missing", "unreadable", "corrupt", "writable"};

	return names[state];
}
