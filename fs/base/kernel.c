#include "base/kernel.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/alloc.h"

int kernel_check(struct error *err)
{
	static const struct {
		long number;
		const char *name;
	} calls[] = {{SYS_openat2, "openat2"}, {SYS_faccessat2, "faccessat2"}, {SYS_pidfd_open, "pidfd_open"}};
	struct utsname system;

	/* By version, since not all that is missing fails: an old statx() just never says STATX_ATTR_MOUNT_ROOT. */
	if (uname(&system) == 0 && strverscmp(system.release, KERNEL_MINIMUM) < 0)
		return error_set(err, ERR_KERNEL_UNSUPPORTED,
				 "this is Linux %s, and isoview needs " KERNEL_MINIMUM " or later", system.release);
	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		/* The kernel itself answers these arguments with another error, and does nothing. */
		if (syscall(calls[i].number, -1, NULL, NULL, 0) >= 0 || (errno != ENOSYS && errno != EPERM))
			continue;
		error_set_errno(err, ERR_KERNEL_UNSUPPORTED, errno, "the system call %s is refused", calls[i].name);
		return error_hint(err, "allow it in the seccomp profile of the container or service, or use a newer "
				       "container runtime");
	}
	return 0;
}
