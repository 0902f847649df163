/* What keeps a task sound while others run in the middle of it. See nodes/task.h. */
#pragma once

#include "nodes/view.h"

struct suspension;

/* Holds what the task uses. Its thread is in a host call, and the caller has the turn. */
struct suspension *suspension_begin(struct view *view, struct task *task);
/* On the task's own thread: lets go of that, and finds out whether the task is stale. */
void suspension_end(struct view *view, struct suspension *suspension);
/* After a task that was suspended: frees what only it held, and suspects what it may have cached too late. */
void suspension_settle(struct view *view);
