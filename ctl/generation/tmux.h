/*
 * The tmux session "isoview-ID" on the user's default tmux server. It counts as missing only if tmux says so; any other
 * failure, or a timeout, is GEN_REFUSED. Names are matched exactly, and the server is never signalled.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct pane {
	char target[64]; /* "SERVER_PID:SERVER_START:%N": the next server reuses pane ids */
	pid_t pid;       /* 0 once its process has exited */
};

/* TMUX_UNAVAILABLE if it is not on PATH. */
int tmux_check_installed(struct error *err);
/* Returns how many panes the session has; 0 if there is no such session. */
int tmux_list_panes(const char *id, struct pane **ret_panes, struct error *err);
/* Fails if the session exists: it never attaches. `argv` needs two words or more, or tmux would pass it to a shell. */
int tmux_new_session(const char *id, char *const *argv, struct pane *ret, struct error *err);
int tmux_kill_session(const char *id, struct error *err);
