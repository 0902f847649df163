/*
 * The threads that take turns at a worker's loop. Whichever has the turn owns the whole view, so nothing in it needs a
 * lock. A timer thread watches it. When a task has run for a few milliseconds and is inside a host call, the timer
 * takes the turn away and gives it to a spare thread. The first thread gets it back after its call has returned, at the
 * end of a pass of the loop, and goes on as the loop's thread.
 *
 * While nothing waits, a host call costs one atomic operation more, and no thread is switched.
 */
#pragma once

#include "nodes/view.h"

/* Calls `pass` for ever, on this thread and others. Returns only if it cannot start. */
void relay_run(struct view *view, void (*pass)(void *data), void *data);

/* A pass calls these around its wait for work. It must not block while the descriptor is readable. */
void relay_idle(void);
void relay_busy(void);
int relay_fd(void);

/* Around a task. Its host calls can be suspended only between these. The second returns whether one was. */
void relay_begin_task(enum task_kind kind);
bool relay_end_task(struct view *view);

/* Around a host call, between which the view must not be touched. The second keeps errno. */
void relay_enter_host(void);
void relay_leave_host(void);
