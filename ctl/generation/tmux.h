/*
 * A session's namesake on the user's default tmux server. Only an answer that says "there is no such session" counts
 * as that; every other failure, and silence, is GEN_REFUSED. Names are matched whole, and the server is never
 * signalled.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct pane {
	char target[64]; /* "SERVER_PID:SERVER_START:%N": a pane's id alone comes again with the next server */
	pid_t pid;       /* 0 once its process has exited */
};

/* TMUX_UNAVAILABLE if it is not on PATH. */
int tmux_check_installed(struct error *err);
/* Returns how many panes the session has; 0 if there is no such session. */
int tmux_list_panes(const char *id, struct pane **ret_panes, struct error *err);
/* Fails if the session exists: it never attaches. `argv` has at least two words, so that no shell reads it. */
int tmux_new_session(const char *id, char *const *argv, struct pane *ret, struct error *err);
int tmux_kill_session(const char *id, struct error *err);
