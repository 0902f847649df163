#include "ops/once.h"

#include "channel/channel.h"

/* The journal's second word is 0 until the call has returned, and then its errno plus 1. One store sets it. */
bool once_begin(struct view *view, struct once *ret)
{
	const uint64_t *intent = channel_resumed(view);

	*ret = (struct once){view, intent ? (int64_t)intent[0] : clock_wall(), intent && !intent[1]};
	if (intent && intent[1]) {
		ret->result = 1 - (int)intent[1];
		return false;
	}
	channel_begin(view, (uint64_t)ret->began, 0);
	return true;
}

void once_end(struct once *once, int result)
{
	once->result = result;
	channel_begin(once->view, (uint64_t)once->began, (uint64_t)(1 - result));
}
