#include "sandbox/job-control.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/cleanup.h"

void job_open(struct job *job, sigset_t *signals)
{
	*job = (struct job){.terminal_fd = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)};
	if (job->terminal_fd < 0)
		return;
	sigaddset(signals, SIGTSTP);
	sigaddset(signals, SIGTTIN);
	/* While this one is blocked, tcsetpgrp() works from the background too. */
	sigaddset(signals, SIGTTOU);
}

static bool caller_has_terminal(const struct job *job)
{
	return tcgetpgrp(job->terminal_fd) == getpgrp();
}

static bool has_lent_terminal(const struct job *job)
{
	return job->relay ? job->relay->attached : job->in_foreground && !caller_has_terminal(job);
}

/* An interactive shell moves to a group of its own. */
static pid_t command_group(const struct job *job)
{
	pid_t group = getpgid(job->command);

	return group > 0 ? group : job->group;
}

static void signal_sandbox(const struct job *job, int number)
{
	pid_t group = command_group(job);

	killpg(job->group, number);
	if (group != job->group)
		killpg(group, number);
}

static void lend_terminal(struct job *job)
{
	if (!caller_has_terminal(job))
		return;
	job->in_foreground = true;
	if (job->wants_terminal && job->relay)
		relay_attach(job->relay);
	else if (job->wants_terminal)
		tcsetpgrp(job->terminal_fd, command_group(job));
}

static void resume(struct job *job)
{
	lend_terminal(job);
	signal_sandbox(job, SIGCONT);
}

void job_start(struct job *job, pid_t command)
{
	pid_t group = job->terminal_fd < 0 ? 0 : getpgid(command);

	if (group <= 0)
		return;
	job->command = command;
	job->group = group;
	/* In a pipeline the terminal may be meant for a pager, so there the sandbox gets it only by using it. */
	job->wants_terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
	lend_terminal(job);
}

/* Returns once isoctl is continued; or false at once if its group is orphaned, where the kernel drops the signal. */
static bool stop(struct job *job, int number, bool whole_group)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, number);
	relay_detach(job->relay);
	kill(whole_group ? 0 : getpid(), number);
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (sigpending(&signals) < 0 || !sigismember(&signals, SIGCONT))
		return false;
	/* The shell took the terminal meanwhile. The pending SIGCONT resumes the sandbox. */
	job->in_foreground = false;
	return true;
}

bool job_on_signal(struct job *job, int number, bool from_kernel)
{
	bool needs_terminal = number == SIGTTIN || number == SIGTTOU;

	if (number == SIGWINCH)
		relay_resize(job->relay);
	if (!job->group)
		return false;
	if (number == SIGCONT) {
		resume(job);
	} else if (needs_terminal && job->in_foreground && job->wants_terminal) {
		/* Another process of the caller's group has used the terminal, and gets it back. */
		job->wants_terminal = false;
		tcsetpgrp(job->terminal_fd, getpgrp());
		kill(0, SIGCONT);
	} else if (needs_terminal || number == SIGTSTP) {
		signal_sandbox(job, SIGTSTP);
	} else if (from_kernel) {
		signal_sandbox(job, number);
	} else {
		return false;
	}
	return true;
}

bool job_on_sandbox_signal(struct job *job, int number)
{
	if (!job->group)
		return true;
	switch (number) {
	case SIGTTIN:
	case SIGTTOU:
		job->wants_terminal = true;
		if (!caller_has_terminal(job) && tcgetpgrp(job->terminal_fd) != command_group(job))
			return stop(job, number, true);
		resume(job);
		break;
	case SIGTSTP:
	case SIGSTOP:
		/* The caller's group stops too only where Ctrl-Z went to the sandbox in its place. */
		if (!stop(job, SIGTSTP, has_lent_terminal(job)) && number == SIGTSTP)
			resume(job);
		break;
	case SIGHUP:
	case SIGINT:
	case SIGQUIT:
	case SIGWINCH:
		kill(0, number);
		break;
	default:
		break;
	}
	return true;
}

void job_close(struct job *job)
{
	pid_t holder = job->in_foreground ? tcgetpgrp(job->terminal_fd) : 0;

	/* Only from a group that has ended: a shell that has taken the terminal meanwhile keeps it. */
	if (holder > 0 && killpg(holder, 0) < 0 && errno == ESRCH)
		tcsetpgrp(job->terminal_fd, getpgrp());
	close_fd(&job->terminal_fd);
}
