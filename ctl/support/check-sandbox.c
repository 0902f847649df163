/* Checks of what a view and a sandbox require. */
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/kernel.h"
#include "base/process.h"
#include "config.h"
#include "sandbox/bwrap-find.h"
#include "sandbox/bwrap-version.h"
#include "server/mount.h"
#include "support/checks.h"

void check_kernel(_unused_ const struct trial *trial, struct finding *ret)
{
	_cleanup_error_ struct error err = {0};
	struct utsname system = {0};

	uname(&system);
	if (kernel_check(&err) < 0)
		finding_error(ret, &err);
	else
		finding_ok(ret, "Linux %s, with glibc %s", system.release, gnu_get_libc_version());
}

void check_installation(_unused_ const struct trial *trial, struct finding *ret)
{
	static const char *const programs[] = {
		"isoctl",          "isoviewd",        "isoview-init",       "isoview-bundle",
		"isoview-changes", "isoview-collect", "isoview-supervisor", "isoview-bwrap"};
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
	if (!mount_apparmor_restricts())
		finding_ok(ret, "AppArmor does not restrict user namespaces");
	else if (geteuid() == 0)
		finding_warn(ret, "run isoctl doctor as such a user; if it fails there: " MOUNT_APPARMOR_HINT,
			     "AppArmor restricts user namespaces, which users other than root need");
	else if (trial->user_namespace.code)
		finding_fail(ret, MOUNT_APPARMOR_HINT, "AppArmor restricts user namespaces, and isoctl got none");
	else
		finding_ok(ret, "AppArmor restricts user namespaces, but lets isoctl have them");
}

void check_user_namespaces(const struct trial *trial, struct finding *ret)
{
	const struct error *err = &trial->user_namespace;

	if (!err->code)
		finding_ok(ret, "a user namespace was made, given its ids, and mounted in");
	else if (geteuid() == 0)
		finding_warn(ret, error_next_step(err), "%s; users other than root need one", err->message);
	else
		finding_error(ret, err);
}

void check_bubblewrap(_unused_ const struct trial *trial, struct finding *ret)
{
	_cleanup_free_ char *program = bwrap_find();
	_cleanup_error_ struct error err = {0};

	if (program && bwrap_check_version(program, BWRAP_MINIMUM, &err) < 0)
		finding_error(ret, &err);
	else
		check_program_runs("bwrap", program, "install the bubblewrap package", ret);
}

void check_sandbox(const struct trial *trial, struct finding *ret)
{
	if (trial->sandbox.code)
		finding_error(ret, &trial->sandbox);
	else
		finding_ok(ret, "a sandbox was started, read and wrote in its grant, and saw nothing beside it");
}
