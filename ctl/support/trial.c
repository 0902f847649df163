/* Opens a view and starts a sandbox as a user would, with isoctl, in a directory that is then removed. */
#include <fcntl.h>
#include <linux/fuse.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "server/mount.h"
#include "support/checks.h"

#define SESSION "doctor"
#define CONTENT "granted\n"
/*
 * FUSE_PASSTHROUGH and FUSE_HAS_RESEND in FUSE_INIT's flags2. They are from Linux 6.9; Debian 12's headers lack them.
 */
#define OFFERS_PASSTHROUGH (1U << 5)
#define OFFERS_RESEND (1U << 7)

struct workspace {
	char *directory, *isoctl, *policy;
};

static int make_file(const char *directory, const char *name, const char *content)
{
	_cleanup_free_ char *path = path_join(directory, name);
	_cleanup_free_ char *parent = path_parent(path);
	int r = file_make_directories(parent, 0700);
	_cleanup_close_ int fd = r < 0 ? r : negative_errno(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));

	return fd < 0 ? fd : file_write(fd, content, strlen(content));
}

static int workspace_create(struct workspace *workspace, struct error *err)
{
	/* A write grant, because only such a view asks the kernel for passthrough. */
	static const char *const files[][2] = {{"policy.json", "{\"version\": 1, \"write\": \"granted\"}"},
					       {"granted/file", CONTENT},
					       {"secret", "secret\n"}};
	const char *chosen = getenv("TMPDIR"), *parent = chosen && *chosen == '/' ? chosen : "/tmp";
	_cleanup_free_ char *name = path_join(parent, "isoview-doctor-XXXXXX");
	int r;

	workspace->isoctl = process_find_own("isoctl", err);
	if (!workspace->isoctl)
		return -1;
	workspace->directory = mkdtemp(name) ? realpath(name, NULL) : NULL;
	r = workspace->directory ? 0 : negative_errno(-1);
	for (size_t i = 0; r >= 0 && i < COUNT_OF(files); i++)
		r = make_file(workspace->directory, files[i][0], files[i][1]);
	if (r < 0) {
		error_set_errno(err, ERR_IO_FAILED, r, "cannot make the files for a trial in %s", parent);
		return error_hint(err, "set TMPDIR to a writable directory with free space");
	}
	workspace->policy = path_join(workspace->directory, "policy.json");
	return 0;
}

static void workspace_remove(struct workspace *workspace)
{
	if (workspace->directory)
		file_remove_tree(AT_FDCWD, workspace->directory);
	free(workspace->directory);
	free(workspace->isoctl);
	free(workspace->policy);
}

/* `run` has no --json, so parse the error from its "isoctl:" and "hint:" lines. */
static int read_failure(int status, char *output, struct error *err)
{
	char *hint = strstr(output, "\nhint: ");
	const char *message = text_after(output, "isoctl: "), *advice;

	if (status < 0)
		return error_set_errno(err, ERR_SERVER_FAILED, status, "the trial did not finish");
	if (!hint || !message) {
		error_set(err, ERR_SANDBOX_FAILED, "the trial ended with status %d: %.300s", status, output);
		return error_hint(err, "please report this, with the output of isoctl bundle");
	}
	*hint = '\0';
	hint += strlen("\nhint: ");
	error_set(err, ERR_SANDBOX_FAILED, "%s", message);
	/* Drop the hint to run isoctl doctor: that is what is running. */
	if (text_after(hint, "isoctl doctor"))
		return error_hint(err, "fix the failures above; a container must allow mounts and new namespaces");
	advice = strstr(hint, "; isoctl doctor");
	return error_hint(err, "%.*s", advice ? (int)(advice - hint) : (int)strcspn(hint, "\n"), hint);
}

#define run_isoctl(workspace, out, err, ...)                                                                           \
	run_isoctl_argv(workspace, (const char *const[]){__VA_ARGS__, NULL}, out, err)

static int run_isoctl_argv(const struct workspace *workspace, const char *const *arguments, struct buffer *out,
			   struct error *err)
{
	_cleanup_strings_ struct strings argv = {0};
	int status;

	/* env(1) would take a program whose path holds "=" for a variable. */
	strings_add(&argv, "/bin/sh", "-c", "ISOVIEW_STATE_DIR=$0/state ISOVIEW_RUNTIME_DIR=$0/run exec \"$@\"",
		    workspace->directory, workspace->isoctl);
	strings_add_all(&argv, arguments);
	buffer_truncate(out, 0);
	status = process_capture(argv.items, -1, 90 * SECOND, out);
	buffer_add(out, "");
	return status == 0 ? 0 : read_failure(status, out->data, err);
}

static int probe_view(const struct workspace *workspace, struct error *err)
{
	_cleanup_free_ char *granted =
		xasprintf("%s/run/" SESSION "/view%s/granted/file", workspace->directory, workspace->directory);
	_cleanup_free_ char *secret =
		xasprintf("%s/run/" SESSION "/view%s/secret", workspace->directory, workspace->directory);
	_cleanup_buffer_ struct buffer text = {0};
	int r = file_read_path(granted, 4096, &text);

	if (r < 0 || !text_equal(text.data, CONTENT))
		error_set_errno(err, ERR_SERVER_FAILED, r < 0 ? r : 0, "a granted file does not read back from a view");
	else if (file_read_path(secret, 4096, &text) != -EACCES)
		error_set(err, ERR_SERVER_FAILED, "a view did not refuse a file outside its grants");
	else
		return 0;
	return error_hint(err, "look for a denial by SELinux or AppArmor in the kernel's log; else please report this");
}

static void try_mount(const struct workspace *workspace, struct trial *trial)
{
	_cleanup_buffer_ struct buffer out = {0};
	_cleanup_error_ struct error ignored = {0};
	struct error *err = &trial->mount;

	if (run_isoctl(workspace, &out, err, "open", SESSION, "-p", workspace->policy) == 0 &&
	    probe_view(workspace, err) == 0 && run_isoctl(workspace, &out, err, "status", SESSION, "--json") == 0) {
		_cleanup_json_ json_t *status = json_loads(buffer_text(&out), 0, NULL);

		trial->server = json_incref(json_object_get(status, "server"));
	}
	/* Also after a failure: an `open` that was interrupted may have mounted. */
	run_isoctl(workspace, &out, err->code ? &ignored : err, "close", SESSION, "--force");
}

static void try_sandbox(const struct workspace *workspace, struct trial *trial)
{
	_cleanup_buffer_ struct buffer out = {0};

	run_isoctl(workspace, &out, &trial->sandbox, "run", "-p", workspace->policy, "--", "/bin/sh", "-c",
		   "read -r line <\"$0/granted/file\" && echo >\"$0/granted/new\" && ! test -e \"$0/secret\"",
		   workspace->directory);
}

/* Reads the flags of FUSE_INIT from a new mount. The kernel's version number would miss a backport. */
static void read_fuse_init(const struct workspace *workspace, struct trial *trial)
{
	_cleanup_json_ json_t *policy = json_object();
	_cleanup_free_ char *mount_point = path_join(workspace->directory, "kernel");
	_cleanup_error_ struct error ignored = {0};
	struct {
		struct fuse_in_header header;
		struct fuse_init_in init;
		char room[FUSE_MIN_READ_BUFFER];
	} request = {0};
	int fd = mkdir(mount_point, 0700) < 0
			 ? -1
			 : mount_on_host(&(struct spec){.policy = policy, .session = SESSION}, mount_point, &ignored);

	if (fd < 0)
		return;
	if (clock_wait_readable(fd, clock_now() + 10 * SECOND) == 0 && read(fd, &request, sizeof(request)) > 0 &&
	    request.header.opcode == FUSE_INIT) {
		trial->fuse_minor = request.init.minor;
		trial->kernel_passthrough = request.init.flags2 & OFFERS_PASSTHROUGH;
		trial->kernel_resend = request.init.flags2 & OFFERS_RESEND;
	}
	close(fd);
	mount_remove(mount_point, &ignored);
}

/* In a child, by the function that `run` uses. */
static void try_user_namespace(struct error *err)
{
	_cleanup_close_ int report_fd = memfd_create("isoview-trial", MFD_CLOEXEC);
	pid_t pid = report_fd < 0 ? -1 : fork();
	_cleanup_json_ json_t *report = NULL;

	if (pid == 0)
		_exit(mount_enter_namespace(true, err) < 0 ? 1 + !!json_dumpfd(error_to_json(err), report_fd, 0) : 0);
	if (pid < 0)
		error_set_errno(err, ERR_OUT_OF_RESOURCES, errno, "cannot start a process to try a user namespace");
	if (pid < 0 || process_wait(pid) == 0)
		return;
	if (lseek(report_fd, 0, SEEK_SET) == 0 && (report = json_loadfd(report_fd, 0, NULL)))
		error_from_json(err, report);
	else
		error_set(err, ERR_USERNS_UNAVAILABLE, "the process that tried to make a user namespace was killed");
}

void trial_run(struct trial *ret)
{
	struct workspace workspace = {0};
	sigset_t before;

	/* Ctrl-C kills the running child at once, but this process only after it has cleaned up. */
	process_hold_signals(&before);
	try_user_namespace(&ret->user_namespace);
	if (workspace_create(&workspace, &ret->mount) == 0) {
		read_fuse_init(&workspace, ret);
		try_mount(&workspace, ret);
		try_sandbox(&workspace, ret);
	} else {
		error_set(&ret->sandbox, ret->mount.code, "%s", ret->mount.message);
		error_hint(&ret->sandbox, "%s", error_next_step(&ret->mount));
	}
	workspace_remove(&workspace);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

void trial_clear(struct trial *trial)
{
	error_clear(&trial->user_namespace);
	error_clear(&trial->mount);
	error_clear(&trial->sandbox);
	json_decref(trial->server);
}
