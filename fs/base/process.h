/* Finding and starting programs. Failures are negative errnos. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* One of isoview's own programs: beside this one, or where `meson install` puts it relative to this one. */
char *process_find_own(const char *name, struct error *err);
/* A file or directory of share/isoview, found relative to isoctl, as a path without links. NULL if it is missing. */
char *process_find_data(const char *name);
/* A program on PATH, or NULL. Relative directories are skipped: a session may have written there. */
char *process_find(const char *name);
/* The same, passing over each program of which `skip` is true. */
char *process_find_except(const char *name, bool (*skip)(const char *program));

/* Blocks SIGHUP, SIGINT, SIGQUIT and SIGTERM, while there is something to clean up. Returns the earlier mask. */
void process_hold_signals(sigset_t *ret_before);
/* For a child before exec: default signal handling with nothing blocked. */
void process_reset_signals(void);
/* For a child before exec: `fds` become 3, 4 and so on, and every later descriptor closes at the exec. */
int process_arrange_fds(const int *fds, int count);
/* The exit status as a shell reports it. */
int process_wait(pid_t pid);
int process_status(int wait_status);

/*
 * Runs a program to its end with no input, and captures stdout and stderr. `extra_fd`, unless negative, is its
 * descriptor 3. Returns its exit status, or -ETIMEDOUT after killing it.
 */
int process_capture(char *const *argv, int extra_fd, int64_t timeout, struct buffer *out);

/* pidfd_open() and pidfd_send_signal(). */
int process_open(pid_t pid);
int process_signal(int pid_fd, int signal_number);
