#include "sandbox/init-exec.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/close-range.h"
#include "base/message-fd.h"
#include "sandbox/init-command.h"

enum {
	REQUEST_FLAGS,
	REQUEST_DIRECTORY,
	REQUEST_TERM,
	REQUEST_COMMAND,
};

/* What the caller of `isoctl run` ignored is still ignored here. */
static void reset_and_block_signals(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
}

static char **receive_request(void)
{
	int fd = message_receive_fd(INIT_FD_SOCKET);
	char **request;

	if (fd < 0)
		_exit(OWN_FAILURE);
	request = map_strings(fd);
	close(fd);
	for (int i = 0; i <= REQUEST_COMMAND; i++)
		if (!request[i])
			_exit(OWN_FAILURE);
	return request;
}

/* Not /dev/ptmx, a link that the session could replace. */
static void make_terminal(void)
{
	int master = open("/dev/pts/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK);
	int peer = master < 0 || unlockpt(master) < 0 ? -1 : ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY);

	if (peer < 0 || dup2(peer, INIT_FD_TERMINAL) < 0 || ioctl(peer, TIOCSCTTY, 0) < 0 ||
	    message_send_fd(INIT_FD_SOCKET, master) < 0)
		fail(INIT_NO_START);
	close(peer);
	close(master);
}

/* Each arrives as the lowest free descriptor. */
static void receive_streams(void)
{
	for (int fd = 0; fd < 3; fd++)
		if (message_receive_fd(INIT_FD_SOCKET) != fd || fcntl(fd, F_SETFD, 0) < 0)
			fail(INIT_NO_START);
}

static _Noreturn void serve(int connection)
{
	char **request;

	if (dup2(connection, INIT_FD_SOCKET) < 0 || close_range_portably(0, INIT_FD_SOCKET - 1, 0) < 0 ||
	    close_range_portably(INIT_FD_SOCKET + 1, ~0U, 0) < 0 || setsid() < 0)
		_exit(OWN_FAILURE);
	reset_and_block_signals();
	request = receive_request();
	if (!strchr(request[REQUEST_FLAGS], INIT_FLAG_DETACH))
		make_terminal();
	receive_streams();
	if (*request[REQUEST_DIRECTORY] && chdir(request[REQUEST_DIRECTORY]) < 0)
		fail(INIT_NO_DIRECTORY);
	if (*request[REQUEST_TERM] && putenv(request[REQUEST_TERM]) != 0)
		fail(INIT_NO_START);
	start_and_supervise(request + REQUEST_COMMAND, false, start_group(), NULL);
}

void exec_accept(int listen_fd)
{
	int connection = accept(listen_fd, NULL, NULL);

	if (connection < 0)
		return;
	if (fork() == 0)
		serve(connection);
	close(connection);
}
