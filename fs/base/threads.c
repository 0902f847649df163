#include "base/threads.h"

#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"

enum thread_state {
	THREAD_ENDED,
	THREAD_KILLED, /* asleep in the kernel, and will end when it wakes */
	THREAD_ALIVE,
};

static enum thread_state thread_state(pid_t thread)
{
	_cleanup_buffer_ struct buffer status = {0};
	const char *state, *pending;
	char path[64];
	int r;

	snprintf(path, sizeof(path), "/proc/%d/status", thread);
	r = file_read_path(path, SIZE_MAX, &status);
	if (r < 0)
		return r == -ENOENT || r == -ESRCH ? THREAD_ENDED : THREAD_ALIVE;
	state = strstr(buffer_text(&status), "\nState:\t");
	pending = strstr(buffer_text(&status), "\nSigPnd:\t");
	if (!state || !pending)
		return THREAD_ALIVE;
	state += strlen("\nState:\t");
	if (*state == 'Z' || *state == 'X')
		return THREAD_ENDED;
	if (*state == 'D' && strtoull(pending + strlen("\nSigPnd:\t"), NULL, 16) >> (SIGKILL - 1) & 1)
		return THREAD_KILLED;
	return THREAD_ALIVE;
}

bool thread_is_running(pid_t thread)
{
	return thread_state(thread) != THREAD_ENDED;
}

bool process_lingers(pid_t pid)
{
	bool alive = thread_state(pid) == THREAD_ALIVE, killed = false;
	char path[64];
	DIR *threads;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = alive ? NULL : opendir(path);
	if (!threads)
		return false;
	for (const struct dirent *entry; !alive && (entry = readdir(threads));) {
		uint64_t thread;
		enum thread_state state = text_to_number(entry->d_name, INT_MAX, &thread) < 0
						  ? THREAD_ENDED
						  : thread_state((pid_t)thread);

		alive = state == THREAD_ALIVE;
		killed = killed || state == THREAD_KILLED;
	}
	closedir(threads);
	return killed && !alive;
}
