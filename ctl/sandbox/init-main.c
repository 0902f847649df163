/*
 * isoview-init: process 1 of a sandbox. It starts the command, passes signals on, reaps orphans, and exits when the
 * command or isoctl does, whereupon the kernel kills everything else in the namespace. It is linked statically, because
 * a view need not hold a C library.
 */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/close-range.h"
#include "pin/launcher-exec.h"
#include "sandbox/init-protocol.h"

#define OWN_FAILURE 125
/* The kernel delivers it after every other pending signal. */
#define LAST_SIGNAL SIGRTMAX
#define PROC_FLAGS (MS_NOSUID | MS_NODEV | MS_NOEXEC)

static void send_to_isoctl(int kind, int value)
{
	struct init_message message = {kind, value};

	send(INIT_FD_SOCKET, &message, sizeof(message), MSG_NOSIGNAL);
}

static _Noreturn void fail(int kind)
{
	send_to_isoctl(kind, errno);
	_exit(OWN_FAILURE);
}

static struct init_message receive_from_isoctl(void)
{
	struct init_message message;

	if (recv(INIT_FD_SOCKET, &message, sizeof(message), 0) != sizeof(message))
		_exit(OWN_FAILURE);
	return message;
}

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
	struct stat st;
	char *text = fstat(INIT_FD_ENVIRONMENT, &st) < 0
			     ? MAP_FAILED
			     : mmap(NULL, (size_t)st.st_size, PROT_READ, MAP_PRIVATE, INIT_FD_ENVIRONMENT, 0);

	if (text == MAP_FAILED || clearenv() < 0)
		fail(INIT_NO_START);
	for (char *variable = text; variable < text + st.st_size; variable += strlen(variable) + 1)
		if (putenv(variable) != 0)
			fail(INIT_NO_START);
}

/* Reports what the terminal sends. A signal that a session sends is reported only if it asks for the terminal. */
static _Noreturn void watch_group(const sigset_t *signals)
{
	siginfo_t info;

	close_range_portably(0, INIT_FD_SOCKET - 1, 0);
	close_range_portably(INIT_FD_SOCKET + 1, ~0U, 0);
	for (;;) {
		int number = sigwaitinfo(signals, &info);
		bool needs_terminal = number == SIGTTIN || number == SIGTTOU;

		if (number == LAST_SIGNAL && info.si_pid == 1)
			_exit(0);
		if (needs_terminal || (number > 0 && number != SIGTSTP && info.si_code == SI_KERNEL))
			send_to_isoctl(INIT_JOB_SIGNAL, number);
	}
}

/*
 * Makes the command's process group; see job-control.h. Its leader is a process that only watches. Process 1 cannot
 * lead it, since killpg(1) means every process, nor join it, since it would wait at its exit for the group to end.
 */
static pid_t start_group(void)
{
	sigset_t all, before;
	pid_t leader;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	leader = fork();
	if (leader == 0)
		watch_group(&all);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (leader < 0 || setpgid(leader, leader) < 0)
		fail(INIT_NO_START);
	return leader;
}

static _Noreturn void run_command(char **command, bool launcher, int start_fd, pid_t group)
{
	sigset_t none;
	char go;

	if (group && setpgid(0, group) < 0)
		fail(INIT_NO_START);
	/* Sent by this process, so that SCM_CREDENTIALS gives isoctl the command's pid. */
	send_to_isoctl(INIT_READY, 0);
	if (read(start_fd, &go, 1) != 1)
		_exit(OWN_FAILURE);

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (close_range_portably(INIT_FD_SOCKET, ~0U, CLOSE_RANGE_CLOEXEC) < 0)
		fail(INIT_NO_START);
	if (launcher) {
		launcher_exec(INIT_FD_LAUNCHER, command);
		if (errno == ENOENT)
			fail(INIT_NO_INTERPRETER);
	} else {
		execvp(command[0], command);
		if (errno == ENOENT && strchr(command[0], '/') && access(command[0], F_OK) == 0)
			fail(INIT_NO_INTERPRETER);
	}
	fail(INIT_NO_EXEC);
}

/* Ctrl-C reaches the watcher and the command together, and has to be reported before the command's end is. */
static void finish_watching(pid_t watcher)
{
	if (kill(watcher, SIGCONT) == 0 && kill(watcher, LAST_SIGNAL) == 0)
		waitpid(watcher, NULL, WUNTRACED);
}

static void reap(int signal_fd, pid_t command, pid_t group)
{
	static bool watcher_ended;
	struct signalfd_siginfo info;
	int status;

	if (read(signal_fd, &info, sizeof(info)) < 0)
		return;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
		watcher_ended = watcher_ended || (pid == group && !WIFSTOPPED(status));
		if (pid != command)
			continue;
		if (WIFSTOPPED(status)) {
			/* In its first group, watch_group() has reported that it needs the terminal. */
			if (WSTOPSIG(status) == SIGTSTP || WSTOPSIG(status) == SIGSTOP || getpgid(command) != group)
				send_to_isoctl(INIT_JOB_SIGNAL, WSTOPSIG(status));
			continue;
		}
		if (group && !watcher_ended)
			finish_watching(group);
		status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
		send_to_isoctl(INIT_EXITED, status);
		_exit(status);
	}
}

static void obey(struct init_message message, pid_t command)
{
	if (message.kind == INIT_SIGNAL) {
		kill(command, message.value);
		return;
	}
	/* With its parent in another session the command's group is orphaned, as isoctl's is, and gets EIO. */
	setsid();
	kill(-1, SIGCONT);
}

static _Noreturn void supervise(int signal_fd, int start_fd, pid_t command, pid_t group)
{
	struct pollfd fds[] = {{signal_fd, POLLIN}, {INIT_FD_SOCKET, POLLIN}, {start_fd, POLLIN}};

	/* So that a reader of the command's output sees its end when the command closes it. */
	close_range_portably(0, 2, 0);
	for (;;) {
		if (poll(fds, 3, -1) < 0)
			continue;
		/* The other end is close-on-exec, so this one hangs up when the command is executed. */
		if (fds[2].revents) {
			fds[2].fd = -1;
			send_to_isoctl(INIT_STARTED, 0);
		}
		if (fds[0].revents)
			reap(signal_fd, command, group);
		if (fds[1].revents)
			obey(receive_from_isoctl(), command);
	}
}

int main(int argc, char **argv)
{
	sigset_t children;
	int signal_fd, start_pair[2];
	pid_t command, group = 0;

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
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_BLOCK, &children, NULL);
	signal_fd = signalfd(-1, &children, SFD_CLOEXEC);
	if (signal_fd < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, start_pair) < 0)
		fail(INIT_NO_START);
	command = fork();
	if (command < 0)
		fail(INIT_NO_START);
	if (command == 0)
		run_command(argv + 4, strchr(argv[3], INIT_FLAG_LAUNCHER), start_pair[1], group);
	close(start_pair[1]);
	if (receive_from_isoctl().kind != INIT_GO || send(start_pair[0], "", 1, MSG_NOSIGNAL) != 1)
		return OWN_FAILURE;
	supervise(signal_fd, start_pair[0], command, group);
}
