/*
 * Makes a sandbox and isoctl one job on the caller's terminal. Private to this folder.
 *
 * The caller's process group has no number in the sandbox's pid namespace, so a shell in there could not hand the
 * terminal back to it, and kill(0) would reach the caller. The sandbox therefore has a group of its own. While isoctl's
 * group is in the foreground it lends the terminal to that one. Whichever of the two groups gets a signal from the
 * terminal, the other gets it too, and they stop and continue together.
 * Under `isoctl exec` the terminal stays with isoctl, and to lend it is to attach the relay.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "sandbox/pty-relay.h"

struct job {
	int terminal_fd; /* negative without a controlling terminal */
	pid_t command, group;
	bool wants_terminal; /* the sandbox gets the terminal whenever the job has it */
	bool in_foreground;  /* the job has the terminal, in either group */
	struct relay *relay; /* NULL unless the command has a pseudoterminal of its own */
};

/* Opens the terminal, and adds to `signals` those that must be blocked and given to job_on_signal(). */
void job_open(struct job *job, sigset_t *signals);
/* Before `command` is executed. */
void job_start(struct job *job, pid_t command);
/* For a signal that isoctl got. Returns false if it is for the command alone, and still has to be passed on. */
bool job_on_signal(struct job *job, int number, bool from_kernel);
/* For INIT_JOB_SIGNAL. Returns false if the sandbox waits for a terminal that no shell will ever give the job. */
bool job_on_sandbox_signal(struct job *job, int number);
/* Once the sandbox is empty: takes the terminal back. */
void job_close(struct job *job);
