/*
 * Run when isoview is built: prints a system call filter, "sandbox" or "worker", as the elements of a C array of bytes.
 * Compiling one takes libseccomp about a millisecond, which no session's start should pay.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/fuse.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

/* The kernel looks at only the low 32 bits of an ioctl's request, so a filter must too. */
#define LOW_32_BITS 0xffffffffU

/* No exec, no new process, no socket, no mount, no ptrace, no signal to another process, no open by handle. */
static const char worker_calls[] =
	/* The host's files. */
	"open openat openat2 close read write writev pread64 preadv2 pwrite64 pwritev2 lseek _llseek stat lstat fstat "
	"newfstatat "
	"stat64 lstat64 fstat64 fstatat64 statx fstatfs fstatfs64 access faccessat faccessat2 readlink readlinkat "
	"getdents64 name_to_handle_at "
	"getcwd flock fsync fdatasync ftruncate ftruncate64 truncate truncate64 fallocate "
	"copy_file_range sync_file_range sync_file_range2 "
	"mkdirat mknod mknodat symlinkat linkat unlink unlinkat renameat renameat2 chmod fchmod fchmodat fchown "
	"fchown32 "
	"fchownat utimensat utimensat_time64 getxattr setxattr listxattr removexattr "
	/* Waiting, and the control socket. */
	"poll ppoll ppoll_time64 eventfd2 inotify_init1 inotify_add_watch inotify_rm_watch memfd_create accept4 "
	"getsockopt "
	"recvmsg sendmsg nanosleep clock_nanosleep clock_nanosleep_time64 restart_syscall "
	/* The C library, its threads, and the sanitizers. */
	"brk mmap mmap2 munmap mremap mprotect madvise futex futex_time64 set_robust_list rseq sched_yield "
	"sched_getaffinity "
	"rt_sigaction rt_sigprocmask rt_sigreturn sigreturn sigaltstack clock_gettime clock_gettime64 gettimeofday "
	"time "
	"getrandom getpid gettid getuid geteuid geteuid32 getegid getegid32 getgroups getgroups32 getrlimit ugetrlimit "
	"exit exit_group";

static int add_calls(scmp_filter_ctx filter, uint32_t action, const char *names)
{
	char name[32];
	int r = 0;

	/* libseccomp leaves out the calls that this architecture does not have. */
	for (int length; sscanf(names, "%31s%n", name, &length) == 1; names += length)
		r |= seccomp_rule_add(filter, action, seccomp_syscall_resolve_name(name), 0);
	return r;
}

static int add_ioctl(scmp_filter_ctx filter, uint32_t action, unsigned long request)
{
	return seccomp_rule_add(filter, action, SCMP_SYS(ioctl), 1, SCMP_A1(SCMP_CMP_MASKED_EQ, LOW_32_BITS, request));
}

/* F_SETOWN is left out: it lets a descriptor send SIGIO to any process. */
static int allow_fcntl(scmp_filter_ctx filter)
{
	static const unsigned commands[] = {F_DUPFD_CLOEXEC, F_GETFD,  F_SETFD,     F_GETFL,     F_SETFL,    F_GETLK,
					    F_SETLK,         F_SETLKW, F_OFD_GETLK, F_OFD_SETLK, F_ADD_SEALS};
	int r = 0;

	for (size_t i = 0; i < sizeof(commands) / sizeof(*commands); i++) {
		const struct scmp_arg_cmp command = SCMP_A1(SCMP_CMP_MASKED_EQ, LOW_32_BITS, commands[i]);

		r |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1, command) |
		     seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl64), 1, command);
	}
	return r;
}

/* There is no tgkill, since a filter cannot tell whose thread it names. abort() then ends the worker with a fault. */
static int fill_worker(scmp_filter_ctx filter)
{
	const uint32_t allow = SCMP_ACT_ALLOW;

	return seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2) | add_calls(filter, allow, worker_calls) |
	       allow_fcntl(filter) | add_ioctl(filter, allow, FIONREAD) | add_ioctl(filter, allow, FICLONE) |
	       /* FUSE_DEV_IOC_BACKING_OPEN and FUSE_DEV_IOC_BACKING_CLOSE, which older headers lack. */
	       add_ioctl(filter, allow, _IOC(_IOC_WRITE, FUSE_DEV_IOC_MAGIC, 1, 16)) |
	       add_ioctl(filter, allow, _IOC(_IOC_WRITE, FUSE_DEV_IOC_MAGIC, 2, 4)) |
	       /* Threads only. seccomp cannot read clone3's flags, so that gets ENOSYS and libc uses clone. */
	       seccomp_rule_add(filter, allow, SCMP_SYS(clone), 1,
				SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD)) |
	       seccomp_rule_add(filter, allow, SCMP_SYS(prlimit64), 1, SCMP_A2(SCMP_CMP_EQ, 0));
}

/* Without its other architectures, the filter would kill the 32-bit programs that the kernel can run. */
static int add_architectures(scmp_filter_ctx filter)
{
	if (seccomp_arch_native() == SCMP_ARCH_X86_64)
		return seccomp_arch_add(filter, SCMP_ARCH_X86) | seccomp_arch_add(filter, SCMP_ARCH_X32);
	return seccomp_arch_native() == SCMP_ARCH_AARCH64 ? seccomp_arch_add(filter, SCMP_ARCH_ARM) : 0;
}

static int fill_sandbox(scmp_filter_ctx filter)
{
	if (add_architectures(filter))
		return -1;
	/* The ioctls inject input into the operator's terminal. The keyring calls reach the user's host keys. */
	return add_ioctl(filter, SCMP_ACT_ERRNO(EPERM), TIOCSTI) | add_ioctl(filter, SCMP_ACT_ERRNO(EPERM), TIOCLINUX) |
	       add_calls(filter, SCMP_ACT_ERRNO(ENOSYS), "add_key keyctl request_key");
}

int main(int argc, char **argv)
{
	int worker = argc > 1 && !strcmp(argv[1], "worker");
	scmp_filter_ctx filter = seccomp_init(worker ? SCMP_ACT_ERRNO(ENOSYS) : SCMP_ACT_ALLOW);
	FILE *program = tmpfile();
	int failed = !filter || !program || (worker ? fill_worker : fill_sandbox)(filter) ||
		     seccomp_export_bpf(filter, fileno(program)) || fseek(program, 0, SEEK_SET);

	for (int byte; !failed && (byte = fgetc(program)) != EOF;)
		printf("%d,\n", byte);
	seccomp_release(filter);
	if (program)
		fclose(program);
	return failed;
}
