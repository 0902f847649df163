#include "server/mount.h"

#include <fcntl.h>
#include <pwd.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/message.h"
#include "base/process.h"
#include "base/text.h"

static int open_device(struct error *err)
{
	int fd = open("/dev/fuse", O_RDWR | O_CLOEXEC);

	return fd < 0 ? error_set_errno(err, ERR_FUSE_UNAVAILABLE, errno, "cannot open /dev/fuse") : fd;
}

int mount_check_device(struct error *err)
{
	_cleanup_close_ int fd = open_device(err);

	return fd < 0 ? -1 : 0;
}

static const char *permission_option(const struct spec *spec)
{
	return spec_kernel_checks_modes(spec) ? ",default_permissions" : "";
}

int mount_directly(const struct spec *spec, const char *path, struct error *err)
{
	_cleanup_close_ int fd = open_device(err);
	/* allow_other admits other uids in a sandbox. Other users of the host cannot reach the mount point. */
	_cleanup_free_ char *options = xasprintf("fd=%d,rootmode=%o,user_id=%u,group_id=%u,allow_other%s", fd, S_IFDIR,
						 geteuid(), getegid(), permission_option(spec));
	unsigned long flags = MS_NOSUID | MS_NODEV | (spec_mounts_writable(spec) ? 0 : MS_RDONLY);

	if (fd < 0)
		return -1;
	if (mount(spec->session, path, "fuse.isoview", flags, options) == 0)
		return take_fd(&fd);
	error_set_errno(err, ERR_FUSE_UNAVAILABLE, errno, "cannot mount a FUSE filesystem on %s", path);
	if (err->cause == EPERM || err->cause == EACCES)
		return error_hint(err,
				  "a container needs CAP_SYS_ADMIN and /dev/fuse for this; isoctl doctor says more");
	return -1;
}

char *mount_find_helper(void)
{
	static const char usual[] = "/bin/fusermount3";
	char *program = process_find("fusermount3");

	return program || access(usual, X_OK) < 0 ? program : xstrdup(usual);
}

static int run_fusermount(const char *const *arguments, int socket_fd, struct error *err)
{
	_cleanup_strings_ struct strings argv = {0};
	_cleanup_buffer_ struct buffer output = {0};
	char *program = mount_find_helper();
	int status;

	if (!program)
		return error_set(err, ERR_FUSE_UNAVAILABLE,
				 "fusermount3, which an ordinary user needs to mount, is not installed");
	strings_push(&argv, program);
	strings_add_all(&argv, arguments);
	setenv("_FUSE_COMMFD", "3", 1);
	status = process_capture(argv.items, socket_fd, 30 * SECOND, &output);
	unsetenv("_FUSE_COMMFD");
	if (status == 0)
		return 0;
	error_set_errno(err, ERR_FUSE_UNAVAILABLE, status < 0 ? status : 0, "fusermount3 failed: %s",
			buffer_text(&output));
	if (!getpwuid(getuid()))
		return error_hint(err, "fusermount3 needs a name for uid %u; add it to /etc/passwd", getuid());
	return error_hint(err, "fusermount3 must be set-uid root, and the runtime directory on a local filesystem; "
			       "isoctl doctor says more");
}

int mount_on_host(const struct spec *spec, const char *path, struct error *err)
{
	_cleanup_free_ char *options =
		xasprintf("%s,nosuid,nodev,subtype=isoview,fsname=%s%s", spec_mounts_writable(spec) ? "rw" : "ro",
			  spec->session, permission_option(spec));
	int pair[2], r;

	if (geteuid() == 0)
		return mount_directly(spec, path, err);
	r = message_pair(pair);
	if (r < 0)
		return error_set_errno(err, ERR_OUT_OF_RESOURCES, r, "cannot make a socket");
	r = run_fusermount((const char *const[]){"-o", options, "--", path, NULL}, pair[1], err);
	close(pair[1]);
	if (r == 0 && (r = message_receive_fd(pair[0])) < 0)
		error_set_errno(err, ERR_FUSE_UNAVAILABLE, r, "fusermount3 handed over no connection");
	close(pair[0]);
	return r;
}

static int write_own(const char *path, const char *text)
{
	_cleanup_close_ int fd = negative_errno(open(path, O_WRONLY | O_CLOEXEC));

	return fd < 0 ? fd : file_write(fd, text, strlen(text));
}

static bool setting_is(const char *path, const char *value)
{
	_cleanup_buffer_ struct buffer text = {0};

	return file_read_path(path, 64, &text) >= 0 && text_equal(buffer_text(&text), value);
}

bool mount_apparmor_restricts(void)
{
	return setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n");
}

static int explain_namespace_failure(int cause, const char *step, bool user, struct error *err)
{
	error_set_errno(err, ERR_USERNS_UNAVAILABLE, cause, "cannot make a %s namespace: %s", user ? "user" : "mount",
			step);
	if (!user)
		return error_hint(err, "root needs CAP_SYS_ADMIN for this; give it to the container");
	if (cause == -ENOSPC)
		return error_hint(err, "as root: sysctl user.max_user_namespaces=15000, or more");
	if (setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0\n"))
		return error_hint(err, "as root: sysctl kernel.unprivileged_userns_clone=1");
	if ((cause == -EPERM || cause == -EACCES) && mount_apparmor_restricts())
		return error_hint(err, "AppArmor restricts user namespaces; " MOUNT_APPARMOR_HINT);
	return error_hint(err, "allow user namespaces and mounts in the container's seccomp and AppArmor profiles, and "
			       "do not run in a chroot");
}

int mount_enter_namespace(bool user, struct error *err)
{
	_cleanup_free_ char *uids = xasprintf("%u %u 1", geteuid(), geteuid());
	_cleanup_free_ char *gids = xasprintf("%u %u 1", getegid(), getegid());
	const char *const maps[][2] = {
		{"/proc/self/setgroups", "deny"}, {"/proc/self/uid_map", uids}, {"/proc/self/gid_map", gids}};
	int r = negative_errno(unshare(CLONE_NEWNS | (user ? CLONE_NEWUSER : 0)));

	if (r < 0)
		return explain_namespace_failure(r, "unshare", user, err);
	/* AppArmor's restriction lets unshare() succeed, and then denies the capabilities that these steps need. */
	for (size_t i = 0; user && i < COUNT_OF(maps); i++)
		if ((r = write_own(maps[i][0], maps[i][1])) < 0)
			return explain_namespace_failure(r, maps[i][0], user, err);
	/* Else a mount would propagate back to the host. */
	r = negative_errno(mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL));
	return r < 0 ? explain_namespace_failure(r, "mount", user, err) : 0;
}

int mount_privately(const struct spec *spec, const char *path, struct error *err)
{
	return mount_enter_namespace(geteuid() != 0, err) < 0 ? -1 : mount_directly(spec, path, err);
}

int mount_remove(const char *path, struct error *err)
{
	if (geteuid() != 0)
		return run_fusermount((const char *const[]){"-u", "-z", "--", path, NULL}, -1, err);
	/* MNT_FORCE also aborts the connection, which frees whoever still waits on it. */
	if (umount2(path, MNT_FORCE | MNT_DETACH | UMOUNT_NOFOLLOW) < 0)
		return error_set_errno(err, ERR_RUNTIME_IO, errno, "cannot unmount %s", path);
	return 0;
}
