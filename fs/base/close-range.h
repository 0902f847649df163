/*
 * close_range() for every supported kernel: Linux 5.10 lacks CLOSE_RANGE_CLOEXEC, and a container's seccomp profile may
 * refuse the call. It is inline and allocates nothing, for isoview-init and for the child of a process with threads.
 */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* `flags` is 0 or CLOSE_RANGE_CLOEXEC. Returns 0, or -1 with errno. */
static inline int close_range_portably(unsigned first, unsigned last, int flags)
{
	_Alignas(struct dirent64) char entries[4096];
	ssize_t got;
	int directory;

	if (close_range(first, last, flags) == 0)
		return 0;
	directory = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0)
		return -1;
	while ((got = getdents64(directory, entries, sizeof(entries))) > 0) {
		for (const char *at = entries; at < entries + got; at += ((const struct dirent64 *)at)->d_reclen) {
			const char *name = ((const struct dirent64 *)at)->d_name;
			int fd = (int)strtol(name, NULL, 10);

			if (*name == '.' || fd == directory || (unsigned)fd < first || (unsigned)fd > last)
				continue;
			if (flags)
				fcntl(fd, F_SETFD, FD_CLOEXEC);
			else
				close(fd);
		}
	}
	close(directory);
	return got < 0 ? -1 : 0;
}
