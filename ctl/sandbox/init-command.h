/* The part of isoview-init that starts one command and reports on it, for `isoctl run` and `isoctl exec` alike. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "sandbox/init-protocol.h"

#define OWN_FAILURE 125
/* In the process that serves an `isoctl exec`: the command's pseudoterminal, if it has one. */
#define INIT_FD_TERMINAL (INIT_FD_SOCKET + 1)

/* Reports `kind` with errno, and exits. */
_Noreturn void fail(int kind);
/* The strings of a file, each with a terminator, as an array that ends with NULL. */
char **map_strings(int fd);
pid_t start_group(void);
/*
 * Exits when the command or isoctl does. `group` is from start_group(), or 0. With `on_connection`, it
 * first receives a listening socket.
 */
_Noreturn void start_and_supervise(char **argv, bool launcher, pid_t group, void (*on_connection)(int listen_fd));
