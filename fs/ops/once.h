/*
 * A system call that must not be made twice. Its result goes into the journal as soon as it returns, so a new worker is
 * in doubt only if the last one was killed in the call itself.
 */
#pragma once

#include "nodes/view.h"

struct once {
	struct view *view;
	int64_t began; /* by the wall clock, when the first worker got here */
	bool in_doubt; /* a dead worker may have made the call */
	int result;    /* 0 or a negative errno */
};

/* Returns whether to make the call. If not, a dead worker has made it, and `ret->result` is what it got. */
bool once_begin(struct view *view, struct once *ret);
void once_end(struct once *once, int result);
