/* Executing the sealed copy of a launcher. Inline, because isoview-init links no library of ours. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define LAUNCHER_PATH_VARIABLE "ISOVIEW_LAUNCHER_PATH"

/* `fd` is close-on-exec. It returns only on failure, with errno; ENOENT means that the interpreter is missing. */
static inline void launcher_exec(int fd, char *const *argv)
{
	fexecve(fd, argv, environ);
	/* An interpreter opens its script through /dev/fd, so for a script FD_CLOEXEC must be cleared. */
	if (errno == ENOENT && fcntl(fd, F_SETFD, 0) == 0)
		fexecve(fd, argv, environ);
}
