#include "sandbox/pty-relay.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "sandbox/init-protocol.h"

/* In reads. A pseudoterminal holds less, but a process that the command has left may go on writing. */
#define DRAIN_LIMIT 256

static bool is_terminal_for(int fd, int access)
{
	int mode = fcntl(fd, F_GETFL) & O_ACCMODE;

	return isatty(fd) && (mode == O_RDWR || mode == access);
}

/* The preferred stream, else the controlling terminal, else any stream. */
static int open_terminal(int preferred, int access)
{
	int fd = is_terminal_for(preferred, access) ? fcntl(preferred, F_DUPFD_CLOEXEC, 0)
						    : open("/dev/tty", access | O_NOCTTY | O_CLOEXEC);

	for (int stream = STDERR_FILENO; fd < 0 && stream >= 0; stream--)
		if (is_terminal_for(stream, access))
			fd = fcntl(stream, F_DUPFD_CLOEXEC, 0);
	return fd;
}

bool relay_open(struct relay *relay, int socket_fd)
{
	*relay = (struct relay){open_terminal(STDIN_FILENO, O_RDONLY), open_terminal(STDOUT_FILENO, O_WRONLY),
				.master_fd = -1, .socket_fd = socket_fd};
	return relay->input_fd >= 0 || relay->output_fd >= 0;
}

static int any_terminal(const struct relay *relay)
{
	return relay->input_fd >= 0 ? relay->input_fd : relay->output_fd;
}

static bool is_in_background(const struct relay *relay)
{
	pid_t foreground = tcgetpgrp(any_terminal(relay));

	return foreground > 0 && foreground != getpgrp();
}

void relay_resize(const struct relay *relay)
{
	struct winsize size;

	if (relay && ioctl(any_terminal(relay), TIOCGWINSZ, &size) == 0)
		ioctl(relay->master_fd, TIOCSWINSZ, &size);
}

int relay_start(struct relay *relay, int master_fd)
{
	struct termios modes;

	relay->master_fd = master_fd;
	/* In the background, the modes are those of another job, such as the shell's line editor. */
	if (!is_in_background(relay) && tcgetattr(any_terminal(relay), &modes) == 0) {
		modes.c_lflag &= ~(tcflag_t)TOSTOP;
		tcsetattr(master_fd, TCSANOW, &modes);
	}
	relay_resize(relay);
	return negative_errno(ioctl(master_fd, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
}

static void set_foreground(const struct relay *relay, bool foreground)
{
	struct init_message message = {INIT_FOREGROUND, foreground};

	send(relay->socket_fd, &message, sizeof(message), MSG_NOSIGNAL);
}

void relay_attach(struct relay *relay)
{
	struct termios raw;

	if (!relay)
		return;
	set_foreground(relay, true);
	relay_resize(relay);
	if (!relay->attached && tcgetattr(relay->input_fd, &relay->modes) < 0)
		return;
	raw = relay->modes;
	cfmakeraw(&raw);
	/* The rest of a pipeline still prints to this terminal. */
	if (!isatty(STDOUT_FILENO))
		raw.c_oflag = relay->modes.c_oflag;
	relay->attached = tcsetattr(relay->input_fd, TCSADRAIN, &raw) == 0;
}

/* Else a terminal that turns "\n" into "\r\n" would do so a second time. Returns the new length. */
static size_t drop_returns(int terminal_fd, char *text, size_t length)
{
	struct termios modes;
	size_t kept = 0;

	if (tcgetattr(terminal_fd, &modes) < 0 || !(modes.c_oflag & OPOST) || !(modes.c_oflag & ONLCR))
		return length;
	for (size_t i = 0; i < length; i++)
		if (text[i] != '\r' || i + 1 == length || text[i + 1] != '\n')
			text[kept++] = text[i];
	return kept;
}

/* Returns whether there may be more. */
static bool copy_output(struct relay *relay)
{
	char text[4096];
	ssize_t length = read(relay->master_fd, text, sizeof(text));

	if (length > 0)
		file_write(relay->output_fd, text, drop_returns(relay->output_fd, text, (size_t)length));
	else if (length == 0 || errno != EAGAIN)
		close_fd(&relay->master_fd);
	return length > 0;
}

static void drain(struct relay *relay)
{
	for (int i = 0; i < DRAIN_LIMIT && copy_output(relay); i++)
		continue;
}

void relay_detach(struct relay *relay)
{
	if (!relay)
		return;
	drain(relay);
	if (!relay->attached)
		return;
	set_foreground(relay, false);
	tcsetattr(relay->input_fd, TCSADRAIN, &relay->modes);
	relay->attached = false;
}

void relay_close(struct relay *relay)
{
	relay_detach(relay);
	close_fd(&relay->master_fd);
	close_fd(&relay->input_fd);
	close_fd(&relay->output_fd);
}

void relay_prepare(const struct relay *relay, struct pollfd ret_fds[RELAY_POLL_COUNT])
{
	ret_fds[0] = ret_fds[1] = (struct pollfd){-1};
	if (!relay || relay->master_fd < 0)
		return;
	ret_fds[0] = (struct pollfd){relay->master_fd, relay->typed_length ? POLLIN | POLLOUT : POLLIN};
	if (relay->attached && !relay->typed_length)
		ret_fds[1] = (struct pollfd){relay->input_fd, POLLIN};
}

static void read_input(struct relay *relay)
{
	ssize_t length = read(relay->input_fd, relay->typed, sizeof(relay->typed));

	if (length > 0) {
		relay->typed_length = (size_t)length;
	} else if (length < 0 && errno == EAGAIN) {
		return;
	} else if (is_in_background(relay)) {
		/* As after SIGSTOP and `bg`. The modes are another job's by now. */
		relay->attached = false;
		set_foreground(relay, false);
	} else {
		/* The terminal has hung up, and now the sandbox's does. */
		close_fd(&relay->master_fd);
	}
}

static void write_input(struct relay *relay)
{
	ssize_t length = write(relay->master_fd, relay->typed, relay->typed_length);

	if (length <= 0)
		return;
	relay->typed_length -= (size_t)length;
	memmove(relay->typed, relay->typed + length, relay->typed_length);
}

void relay_copy(struct relay *relay, const struct pollfd fds[RELAY_POLL_COUNT])
{
	if (!relay)
		return;
	if (fds[0].revents & ~POLLOUT)
		copy_output(relay);
	if (fds[1].revents)
		read_input(relay);
	if (relay->typed_length)
		write_input(relay);
}
