/*
 * Whether to wait for the next request without sleeping. A program that has just had an answer usually asks again
 * within microseconds, and waking up costs more than that; but only while a processor is free. On a busy machine
 * spinning takes the client's turn, so it stops when it fails or is interrupted, and is tried again later.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct spin {
	int64_t paused_until, pause;
	unsigned misses;
};

/* Calls `attempt` until that returns anything but -EAGAIN, or waiting is no longer worth it. Returns its last result.
 */
int spin_for(struct spin *spin, int (*attempt)(void *data), void *data);
