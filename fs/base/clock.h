/* Time: a monotonic clock for deadlines, and the wall clock for records. */
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <time.h>

#define MICROSECOND ((int64_t)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

static inline int64_t clock_nanoseconds(struct timespec time)
{
	return time.tv_sec * SECOND + time.tv_nsec;
}

static inline struct timespec clock_timespec(int64_t nanoseconds)
{
	return (struct timespec){.tv_sec = nanoseconds / SECOND, .tv_nsec = nanoseconds % SECOND};
}

/* Of two deadlines, where 0 stands for none. */
static inline int64_t clock_earliest(int64_t a, int64_t b)
{
	return !a || (b && b < a) ? b : a;
}

int64_t clock_now(void);
int64_t clock_wall(void);
void clock_sleep(int64_t nanoseconds);
/* Waits for input on `fd` until the monotonic `deadline`: 0, or -ETIMEDOUT. */
int clock_wait_readable(int fd, int64_t deadline);
/* RFC 3339 in UTC, to the millisecond; null for 0. */
json_t *clock_to_json(int64_t wall);
