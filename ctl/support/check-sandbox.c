/* Checks of what a view and a sandbox require. */
#include <sched.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/process.h"
#include "config.h"
#include "server/mount.h"
#include "support/checks.h"

#define KERNEL "/proc/sys/kernel"

void check_installation(_unused_ const struct trial *trial, struct finding *ret)
{
	static const char *const programs[] = {"isoctl",         "isoviewd",        "isoview-init",
					       "isoview-bundle", "isoview-collect", "isoview-supervisor"};
	_cleanup_error_ struct error err = {0};

	for (size_t i = 0; !err.code && i < COUNT_OF(programs); i++)
		free(process_find_own(programs[i], &err));
	if (err.code)
		finding_error(ret, &err);
	else
		finding_ok(ret, "the programs of isoview " ISOVIEW_VERSION " are in place");
}

void check_fuse(const struct trial *trial, struct finding *ret)
{
	_cleanup_error_ struct error err = {0};

	if (mount_check_device(&err) == 0 && trial->fuse_minor)
		finding_ok(ret, "/dev/fuse opens, and the kernel speaks FUSE 7.%u", trial->fuse_minor);
	else if (!err.code)
		finding_ok(ret, "/dev/fuse opens");
	else if (err.cause == EACCES)
		finding_fail(ret, "as root: chmod 666 /dev/fuse, which is its usual mode", "%s", err.message);
	else
		finding_fail(ret, "as root: modprobe fuse; start a container with --device /dev/fuse", "%s",
			     err.message);
}

/* Runs `program --version`. The finding fails unless that succeeds. */
static void check_program_runs(const char *name, const char *program, const char *hint, struct finding *ret)
{
	_cleanup_strings_ struct strings argv = {0};
	_cleanup_buffer_ struct buffer output = {0};

	if (!program) {
		finding_fail(ret, hint, "%s is not on PATH", name);
		return;
	}
	strings_add(&argv, program, "--version");
	if (process_capture(argv.items, -1, 30 * SECOND, &output) == 0)
		finding_ok(ret, "%.100s", buffer_text(&output));
	else
		finding_fail(ret, hint, "%s does not run: %.300s", name, buffer_text(&output));
}

static bool is_setuid_root(const char *program)
{
	struct statvfs mount;
	struct stat st;

	return stat(program, &st) == 0 && st.st_uid == 0 && (st.st_mode & S_ISUID) && statvfs(program, &mount) == 0 &&
	       !(mount.f_flag & ST_NOSUID);
}

void check_fusermount(const struct trial *trial, struct finding *ret)
{
	_cleanup_free_ char *program = mount_find_helper();

	if (geteuid() == 0)
		finding_ok(ret, "root mounts without fusermount3");
	else if (program && trial->mount.code && !is_setuid_root(program))
		finding_fail(ret, "install the fuse3 package again, on a filesystem that is not mounted nosuid",
			     "fusermount3 is not set-uid root");
	else
		check_program_runs("fusermount3", program, "install the fuse3 package", ret);
}

void check_mount(const struct trial *trial, struct finding *ret)
{
	if (trial->mount.code)
		finding_error(ret, &trial->mount);
	else
		finding_ok(ret, "a view was mounted, served a granted file and refused another");
}

void check_apparmor(const struct trial *trial, struct finding *ret)
{
	static const char hint[] = "give isoctl an AppArmor profile with the rule \"userns,\"; or, for all programs, "
				   "sysctl kernel.apparmor_restrict_unprivileged_userns=0";

	if (check_read_number(KERNEL, "apparmor_restrict_unprivileged_userns") <= 0)
		finding_ok(ret, "AppArmor does not restrict user namespaces");
	else if (geteuid() == 0)
		finding_warn(ret, hint, "AppArmor restricts user namespaces, which users other than root need");
	else if (trial->sandbox.code)
		finding_fail(ret, hint, "AppArmor restricts user namespaces");
	else
		finding_ok(ret, "AppArmor restricts user namespaces, but lets isoctl have them");
}

/* Returns 0, or the errno of unshare() in a child. */
static int try_user_namespace(void)
{
	pid_t pid = fork();

	if (pid == 0)
		_exit(unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0 ? errno : 0);
	return pid < 0 ? errno : abs(process_wait(pid));
}

void check_user_namespaces(_unused_ const struct trial *trial, struct finding *ret)
{
	const char *hint = "allow unshare() in the container's seccomp profile, and do not run in a chroot";
	int error = try_user_namespace();

	if (error == ENOSPC)
		hint = "as root: sysctl user.max_user_namespaces=15000, or more";
	else if (check_read_number(KERNEL, "unprivileged_userns_clone") == 0)
		hint = "as root: sysctl kernel.unprivileged_userns_clone=1";
	if (!error)
		finding_ok(ret, "a user namespace was made");
	else if (geteuid() == 0)
		finding_warn(ret, hint, "cannot make a user namespace, which users other than root need: %s",
			     strerror(error));
	else
		finding_fail(ret, hint, "cannot make a user namespace: %s", strerror(error));
}

void check_bubblewrap(_unused_ const struct trial *trial, struct finding *ret)
{
	_cleanup_free_ char *program = process_find("bwrap");

	check_program_runs("bwrap", program, "install the bubblewrap package", ret);
}

void check_sandbox(const struct trial *trial, struct finding *ret)
{
	if (trial->sandbox.code)
		finding_error(ret, &trial->sandbox);
	else
		finding_ok(ret, "a sandbox was started, read and wrote in its grant, and saw nothing beside it");
}
