#include "base/process.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/close-range.h"
#include "base/file.h"
#include "base/path.h"
#include "config.h"

char *process_find_own(const char *name, struct error *err)
{
	static const char *const places[] = {".", BINDIR_TO_LIBEXECDIR, LIBEXECDIR_TO_BINDIR};
	_cleanup_free_ char *self = file_read_link(AT_FDCWD, "/proc/self/exe");
	_cleanup_free_ char *directory = self ? path_parent(self) : NULL;

	for (size_t i = 0; directory && i < COUNT_OF(places); i++) {
		_cleanup_free_ char *path =
			i ? xasprintf("%s/%s/%s", directory, places[i], name) : path_join(directory, name);

		if (access(path, X_OK) == 0)
			return TAKE(path);
	}
	error_set(err, ERR_INSTALL_INCOMPLETE, "cannot find %s, which is installed with %s", name,
		  self ? self : "isoctl");
	return NULL;
}

char *process_find_data(const char *name)
{
	static const char *const places[] = {"isoview-data", BINDIR_TO_DATADIR};
	_cleanup_free_ char *self = file_read_link(AT_FDCWD, "/proc/self/exe");
	_cleanup_free_ char *directory = self ? path_parent(self) : NULL;

	for (size_t i = 0; directory && i < COUNT_OF(places); i++) {
		_cleanup_free_ char *path = xasprintf("%s/%s/%s", directory, places[i], name);
		char *resolved = realpath(path, NULL);

		if (resolved)
			return resolved;
		if (errno == ENOMEM)
			alloc_fail();
	}
	return NULL;
}

char *process_find(const char *name)
{
	return process_find_except(name, NULL);
}

char *process_find_except(const char *name, bool (*skip)(const char *program))
{
	const char *path = getenv("PATH");
	_cleanup_free_ char *copy = xstrdup(path ? path : "/usr/local/bin:/usr/bin:/bin");

	for (char *rest = copy, *directory; (directory = strsep(&rest, ":"));) {
		_cleanup_free_ char *program = path_join(directory, name);

		if (*directory == '/' && access(program, X_OK) == 0 && !(skip && skip(program)))
			return TAKE(program);
	}
	return NULL;
}

void process_hold_signals(sigset_t *ret_before)
{
	static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
	sigset_t held;

	sigemptyset(&held);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		sigaddset(&held, numbers[i]);
	sigprocmask(SIG_BLOCK, &held, ret_before);
}

void process_reset_signals(void)
{
	sigset_t none;

	for (int number = 1; number < SIGSYS; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

int process_arrange_fds(const int *fds, int count)
{
	int moved[16];

	if (count > (int)COUNT_OF(moved))
		return -E2BIG;
	/* Out of the way first: a source may have the number of an earlier destination. */
	for (int i = 0; i < count; i++)
		if ((moved[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, 3 + count)) < 0)
			return negative_errno(-1);
	for (int i = 0; i < count; i++)
		if (dup2(moved[i], 3 + i) < 0)
			return negative_errno(-1);
	return negative_errno(close_range_portably(3 + (unsigned)count, ~0U, CLOSE_RANGE_CLOEXEC));
}

int process_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int process_wait(pid_t pid)
{
	int status = 0, r;

	do
		r = negative_errno(waitpid(pid, &status, 0));
	while (r == -EINTR);
	return r < 0 ? r : process_status(status);
}

static _Noreturn void exec_captured(char *const *argv, int extra_fd, int output)
{
	int dev_null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	process_reset_signals();
	if (dup2(dev_null, 0) >= 0 && dup2(output, 1) >= 0 && dup2(output, 2) >= 0 &&
	    process_arrange_fds(&extra_fd, extra_fd >= 0) == 0)
		execv(argv[0], argv);
	_exit(127);
}

int process_capture(char *const *argv, int extra_fd, int64_t timeout, struct buffer *out)
{
	/* A file, not a pipe: the program may leave a daemon behind that keeps its output open. */
	_cleanup_close_ int output = negative_errno(memfd_create("isoview-output", MFD_CLOEXEC));
	_cleanup_close_ int pid_fd = -1;
	pid_t pid = output < 0 ? output : negative_errno(fork());
	int r, status;

	if (pid < 0)
		return pid;
	if (pid == 0)
		exec_captured(argv, extra_fd, output);
	pid_fd = process_open(pid);
	r = pid_fd < 0 ? pid_fd : clock_wait_readable(pid_fd, clock_now() + timeout);
	if (r < 0)
		kill(pid, SIGKILL);
	status = process_wait(pid);
	if (r == 0)
		r = negative_errno(lseek(output, 0, SEEK_SET));
	if (r == 0)
		r = file_read(output, (size_t)16 << 20, out);
	while (out->length && out->data[out->length - 1] == '\n')
		buffer_truncate(out, out->length - 1);
	return r < 0 ? r : status;
}

int process_open(pid_t pid)
{
	return negative_errno(syscall(SYS_pidfd_open, pid, 0));
}

int process_signal(int pid_fd, int signal_number)
{
	return negative_errno(syscall(SYS_pidfd_send_signal, pid_fd, signal_number, NULL, 0));
}
