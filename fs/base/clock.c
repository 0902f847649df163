#include "base/clock.h"

#include <poll.h>

#include "base/cleanup.h"

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return clock_nanoseconds(now);
}

int64_t clock_now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_wall(void)
{
	return read_clock(CLOCK_REALTIME);
}

void clock_sleep(int64_t nanoseconds)
{
	struct timespec duration = clock_timespec(nanoseconds);

	nanosleep(&duration, NULL);
}

int clock_wait_readable(int fd, int64_t deadline)
{
	struct pollfd watched = {.fd = fd, .events = POLLIN};
	int r;

	do {
		int64_t left = deadline - clock_now();
		struct timespec timeout = clock_timespec(left > 0 ? left : 0);

		r = negative_errno(ppoll(&watched, 1, &timeout, NULL));
	} while (r == -EINTR);
	return r > 0 ? 0 : r < 0 ? r : -ETIMEDOUT;
}

json_t *clock_to_json(int64_t wall)
{
	time_t seconds = wall / SECOND;
	char text[32];
	struct tm parts;

	if (!wall || !gmtime_r(&seconds, &parts) || !strftime(text, sizeof(text), "%FT%T", &parts))
		return json_null();
	return json_sprintf("%s.%03dZ", text, (int)(wall % SECOND / MILLISECOND));
}
