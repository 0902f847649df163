/*
 * isoview-init: process 1 of a sandbox. It starts the command, passes signals on, reaps orphans, and exits when the
 * command or isoctl does, whereupon the kernel kills everything else in the namespace. It is linked statically, because
 * a view need not hold a C library.
 */
#include <grp.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sandbox/init-command.h"
#include "sandbox/init-exec.h"

#define PROC_FLAGS (MS_NOSUID | MS_NODEV | MS_NOEXEC)

/*
 * Started by root, bubblewrap covers parts of /proc with read-only mounts, and the kernel then refuses a nested sandbox
 * a /proc of its own. Only uid 0 could write there, so any other owner gets a whole /proc on top. If that fails, the
 * covered one stays.
 */
static void uncover_proc(void)
{
	mount("proc", "/proc", "proc", PROC_FLAGS, NULL);
}

/* bubblewrap leaves this part open. uid 0 needs no capability to set core_pattern, which the host then runs. */
static void cover_sysctls(void)
{
	if (mount("/proc/sys", "/proc/sys", NULL, MS_BIND, NULL) < 0 ||
	    mount(NULL, "/proc/sys", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | PROC_FLAGS, NULL) < 0)
		fail(INIT_NO_START);
}

/* setresuid() leaves the inheritable set as it is, and all sets if the user stays root. */
static long drop_capabilities(void)
{
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

	return syscall(SYS_capset, &header, none);
}

static void switch_user(const char *owner)
{
	char *group;
	uid_t uid = (uid_t)strtoul(owner, &group, 10);
	gid_t gid = *group == ':' ? (gid_t)strtoul(group + 1, NULL, 10) : 0;

	if (geteuid() == 0 && uid == 0)
		cover_sysctls();
	else if (geteuid() == 0)
		uncover_proc();
	if (*owner != '-' && (setgroups(0, NULL) < 0 || setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0))
		fail(INIT_NO_START);
	if (drop_capabilities() < 0)
		fail(INIT_NO_START);
	/* Else the command could take this process's descriptors through /proc/1, and speak to isoctl in its name. */
	if (prctl(PR_SET_DUMPABLE, 0) < 0)
		fail(INIT_NO_START);
}

static void load_environment(void)
{
	char **variables = map_strings(INIT_FD_ENVIRONMENT);

	if (clearenv() < 0)
		fail(INIT_NO_START);
	for (char **variable = variables; *variable; variable++)
		if (putenv(*variable) != 0)
			fail(INIT_NO_START);
	free(variables);
}

int main(int argc, char **argv)
{
	pid_t group = 0;

	if (argc < 5 || getpid() != 1 || dup2(INIT_FD_STDERR, 2) < 0)
		return OWN_FAILURE;
	close(INIT_FD_STDERR);
	switch_user(argv[1]);
	if (strchr(argv[3], INIT_FLAG_DETACH))
		setsid();
	else
		group = start_group();
	if (chdir(argv[2]) < 0 && (!strchr(argv[3], INIT_FLAG_FALL_BACK) || chdir("/tmp") < 0))
		fail(INIT_NO_DIRECTORY);
	load_environment();
	start_and_supervise(argv + 4, strchr(argv[3], INIT_FLAG_LAUNCHER), group, exec_accept);
}
