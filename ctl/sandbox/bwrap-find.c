#include "sandbox/bwrap-find.h"

#include <fcntl.h>
#include <limits.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"

bool bwrap_is_ours(const char *program)
{
	_cleanup_free_ char *real = realpath(program, NULL);
	_cleanup_free_ char *self = realpath("/proc/self/exe", NULL);
	_cleanup_close_ int fd = open(program, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char start[PATH_MAX] = "";

	if (real && (text_equal(path_name(real), WRAP_PROGRAM) || text_equal(real, self)))
		return true;
	return fd >= 0 && read(fd, start, sizeof(start) - 1) > 0 && text_after(start, "#!") &&
	       strstr(start, WRAP_SCRIPT_OPTION);
}

char *bwrap_find(void)
{
	return process_find_except("bwrap", bwrap_is_ours);
}
