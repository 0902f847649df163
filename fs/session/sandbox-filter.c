/* Run when isoview is built: prints the system call filter of a sandbox, as the elements of a C array of bytes. */
#include <errno.h>
#include <seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>

/* Without its other architectures, a filter would kill the 32-bit programs that the kernel can run. */
static int add_architectures(scmp_filter_ctx filter)
{
	if (seccomp_arch_native() == SCMP_ARCH_X86_64)
		return seccomp_arch_add(filter, SCMP_ARCH_X86) | seccomp_arch_add(filter, SCMP_ARCH_X32);
	return seccomp_arch_native() == SCMP_ARCH_AARCH64 ? seccomp_arch_add(filter, SCMP_ARCH_ARM) : 0;
}

static int add_rules(scmp_filter_ctx filter)
{
	/* These type into the operator's terminal. The kernel looks at only the low half of the request. */
	const unsigned long requests[] = {TIOCSTI, TIOCLINUX};
	/* A user's keyring is the same in every namespace. */
	const int calls[] = {SCMP_SYS(add_key), SCMP_SYS(keyctl), SCMP_SYS(request_key)};
	int r = 0;

	for (size_t i = 0; i < sizeof(requests) / sizeof(*requests); i++)
		r |= seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
				      SCMP_A1(SCMP_CMP_MASKED_EQ, 0xffffffffU, requests[i]));
	for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++)
		r |= seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), calls[i], 0);
	return r;
}

int main(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	FILE *program = tmpfile();
	int failed = !filter || !program || add_architectures(filter) || add_rules(filter) ||
		     seccomp_export_bpf(filter, fileno(program)) || fseek(program, 0, SEEK_SET);

	for (int byte; !failed && (byte = fgetc(program)) != EOF;)
		printf("%d,\n", byte);
	seccomp_release(filter);
	if (program)
		fclose(program);
	return failed;
}
