#include "sandbox/init-command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/close-range.h"
#include "base/message-fd.h"
#include "pin/launcher-exec.h"

/* The kernel delivers it after every other pending signal. */
#define LAST_SIGNAL SIGRTMAX

static void send_to_isoctl(int kind, int value)
{
	struct init_message message = {kind, value};

	send(INIT_FD_SOCKET, &message, sizeof(message), MSG_NOSIGNAL);
}

_Noreturn void fail(int kind)
{
	send_to_isoctl(kind, errno);
	_exit(OWN_FAILURE);
}

static struct init_message receive_from_isoctl(pid_t command, pid_t group)
{
	struct init_message message;

	if (recv(INIT_FD_SOCKET, &message, sizeof(message), 0) == sizeof(message))
		return message;
	/* After `isoctl exec` the sandbox goes on, so the kernel does not do this. */
	kill(command, SIGKILL);
	if (group)
		killpg(group, SIGKILL);
	_exit(OWN_FAILURE);
}

char **map_strings(int fd)
{
	struct stat st;
	char *text = fstat(fd, &st) < 0 ? MAP_FAILED : mmap(NULL, (size_t)st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	char **strings;
	size_t count = 0;

	if (text == MAP_FAILED)
		fail(INIT_NO_START);
	for (off_t i = 0; i < st.st_size; i++)
		count += !text[i];
	strings = calloc(count + 1, sizeof(*strings));
	if (!strings)
		fail(INIT_NO_START);
	for (size_t i = 0; i < count; i++, text += strlen(text) + 1)
		strings[i] = text;
	return strings;
}

/* Reports what the terminal sends. A signal that a session sends is reported only if it asks for the terminal. */
static _Noreturn void watch_group(const sigset_t *signals)
{
	siginfo_t info;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	close_range_portably(0, INIT_FD_SOCKET - 1, 0);
	close_range_portably(INIT_FD_SOCKET + 1, ~0U, 0);
	for (;;) {
		int number = sigwaitinfo(signals, &info);
		bool needs_terminal = number == SIGTTIN || number == SIGTTOU;

		if (number == LAST_SIGNAL && info.si_pid == getppid())
			_exit(0);
		if (needs_terminal || (number > 0 && number != SIGTSTP && info.si_code == SI_KERNEL))
			send_to_isoctl(INIT_JOB_SIGNAL, number);
	}
}

/*
 * Makes the command's process group; see job-control.h. Its leader is a process that only watches. Process 1 cannot
 * lead it, since killpg(1) means every process, nor join it, since it would wait at its exit for the group to end.
 */
pid_t start_group(void)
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

/* Tells the failures of execvp() that no grant would cure from the others. */
static _Noreturn void fail_to_execute(const char *program)
{
	int cause = errno, kind = INIT_NO_EXEC;
	struct stat st;

	if (strchr(program, '/') && stat(program, &st) == 0) {
		if (cause == ENOENT)
			kind = INIT_NO_INTERPRETER;
		else if (cause == EACCES && !(S_ISREG(st.st_mode) && (st.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH))))
			kind = INIT_NO_PROGRAM;
	}
	errno = cause;
	fail(kind);
}

static _Noreturn void run_command(char **command, bool launcher, int start_fd, pid_t group)
{
	sigset_t none;
	char go;

	if ((group && setpgid(0, group) < 0) || (getppid() != 1 && prctl(PR_SET_PDEATHSIG, SIGKILL) < 0))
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
		fail_to_execute(command[0]);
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
	if (message.kind == INIT_FOREGROUND) {
		tcsetpgrp(INIT_FD_TERMINAL, message.value ? getpgid(command) : getpgrp());
		return;
	}
	if (getpid() != 1) {
		/* A session leader cannot leave its session, so do what the kernel does to a stopped orphan. */
		pid_t group = getpgid(command);

		if (group > 1 && killpg(group, SIGHUP) == 0)
			killpg(group, SIGCONT);
		return;
	}
	/* With its parent in another session the command's group is orphaned, as isoctl's is, and gets EIO. */
	setsid();
	kill(-1, SIGCONT);
}

static _Noreturn void supervise(int signal_fd, int start_fd, int listen_fd, pid_t command, pid_t group,
				void (*on_connection)(int listen_fd))
{
	struct pollfd fds[] = {{signal_fd, POLLIN}, {INIT_FD_SOCKET, POLLIN}, {start_fd, POLLIN}, {listen_fd, POLLIN}};

	/* So that a reader of the command's output sees its end when the command closes it. */
	close_range_portably(0, 2, 0);
	for (;;) {
		if (poll(fds, sizeof(fds) / sizeof(*fds), -1) < 0)
			continue;
		/* The other end is close-on-exec, so this one hangs up when the command is executed. */
		if (fds[2].revents) {
			fds[2].fd = -1;
			send_to_isoctl(INIT_STARTED, 0);
		}
		if (fds[0].revents)
			reap(signal_fd, command, group);
		if (fds[1].revents)
			obey(receive_from_isoctl(command, group), command);
		if (on_connection && fds[3].revents)
			on_connection(listen_fd);
	}
}

_Noreturn void start_and_supervise(char **argv, bool launcher, pid_t group, void (*on_connection)(int listen_fd))
{
	sigset_t children;
	int signal_fd, start_pair[2], listen_fd = -1;
	pid_t command;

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
		run_command(argv, launcher, start_pair[1], group);
	close(start_pair[1]);
	if (on_connection && (listen_fd = message_receive_fd(INIT_FD_SOCKET)) < 0)
		_exit(OWN_FAILURE);
	for (struct init_message message; (message = receive_from_isoctl(command, group)).kind != INIT_GO;)
		obey(message, command);
	if (send(start_pair[0], "", 1, MSG_NOSIGNAL) != 1)
		_exit(OWN_FAILURE);
	supervise(signal_fd, start_pair[0], listen_fd, command, group, on_connection);
}
