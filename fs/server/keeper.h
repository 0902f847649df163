/*
 * The process that holds a view open. It answers no request and reads nothing of the session's: it starts workers,
 * delivers their notices, and ends the view when it is told to (SIGTERM), unmounted, or left by its `run`.
 */
#pragma once

#include "base/error.h"

/* Takes a new view over from isoctl, which is at the other end of `socket_fd`. Returns the exit status. */
int keeper_start(int socket_fd);
/* Goes on with a view that an earlier isoviewd, on SIGUSR1, has handed over by exec. */
int keeper_resume(int shared_fd);
