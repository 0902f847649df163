#include "server/confine.h"

#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "channel/negotiate.h"

/* The limit on a worker's private memory. A worker that exceeds it exits and is replaced. */
#define MEMORY_LIMIT ((rlim_t)1 << 30)

/* Made by base/make-filter.c. */
static _Alignas(struct sock_filter) unsigned char program[] = {
#include "worker-filter.inc"
};

static uint32_t needed_capabilities(const struct spec *spec)
{
	uint32_t needed = CAP_TO_MASK(CAP_DAC_READ_SEARCH);

	/* Reading another user's SQLite file writes its -shm file, and chowns any file that had to be created. */
	if (spec_mounts_writable(spec) || policy_has_db_mode(spec->policy, "rows"))
		needed |= CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_CHOWN);
	/* Not CAP_FSETID: without it the host clears the set-id bits of what the session writes to. */
	if (spec_mounts_writable(spec))
		needed |= CAP_TO_MASK(CAP_FOWNER) | (passthrough_is_permitted() ? CAP_TO_MASK(CAP_SYS_ADMIN) : 0);
	return needed;
}

static int keep_capabilities(uint32_t needed)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct held[2], kept[2] = {0};

	if (syscall(SYS_capget, &header, held) < 0)
		return -errno;
	/* The bounding set stays: it matters only to an exec, which the filter forbids. */
	kept[0].effective = kept[0].permitted = held[0].permitted & needed;
	return negative_errno(syscall(SYS_capset, &header, kept));
}

static void limit_memory(void)
{
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
	struct rlimit limit;

	if (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur > MEMORY_LIMIT)
		setrlimit(RLIMIT_DATA, &(struct rlimit){MEMORY_LIMIT, MEMORY_LIMIT});
#endif
}

int confine_worker(const struct spec *spec)
{
	struct sock_fprog filter = {sizeof(program) / sizeof(struct sock_filter), (struct sock_filter *)program};
	int r = keep_capabilities(needed_capabilities(spec));

	limit_memory();
	if (r == 0)
		r = negative_errno(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	/* SPEC_ALLOW: older kernels would otherwise slow every filtered process with a speculation barrier. */
	return r < 0 ? r
		     : negative_errno(
			       syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter));
}
