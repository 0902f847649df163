/* What /proc says about the threads of a process that has been killed. A sleep in state D outlasts SIGKILL. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Also true if that cannot be found out. */
bool thread_is_running(pid_t thread);
/* Whether it has been killed, and all that is left of it is asleep in the kernel. It will run no more code. */
bool process_lingers(pid_t pid);
