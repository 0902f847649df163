#include "server/spin.h"

#include <errno.h>

#include "base/clock.h"

#define SPIN (50 * MICROSECOND)
#define MISS_LIMIT 4
#define SHORTEST_PAUSE MILLISECOND
#define LONGEST_PAUSE (256 * MILLISECOND)

static void pause_spinning(struct spin *spin, int64_t now)
{
	/* Soon after the last pause, the next is longer. */
	bool again = now - spin->paused_until < 4 * spin->pause;

	spin->pause = !again ? SHORTEST_PAUSE : spin->pause < LONGEST_PAUSE ? spin->pause * 2 : LONGEST_PAUSE;
	spin->paused_until = now + spin->pause;
	spin->misses = 0;
}

int spin_for(struct spin *spin, int (*attempt)(void *data), void *data)
{
	int64_t start = clock_now(), now = start;
	int r = attempt(data);

	if (r != -EAGAIN || start < spin->paused_until)
		return r;
	while (r == -EAGAIN && (now = clock_now()) - start < SPIN)
		r = attempt(data);
	spin->misses = r == -EAGAIN ? spin->misses + 1 : 0;
	/* A spin that overran this far was preempted. */
	if (spin->misses >= MISS_LIMIT || now - start > 10 * SPIN)
		pause_spinning(spin, now);
	return r;
}
