/*
 * The parts of the protocol that libfuse 3.14 has no calls for. They are written into its replies on their way out,
 * which works the same with later versions.
 */
#pragma once

#include "nodes/view.h"

/* Chooses the connection's features in the reply to INIT. */
void negotiate_reply(struct view *view, const void *request, void *reply);
/* After that reply: root in a container is offered passthrough, and then may not use it. */
void negotiate_confirm(struct view *view);
/* Makes a reply to OPEN or CREATE, which ends at `reply_end`, a passthrough one. */
void negotiate_passthrough(int32_t backing_id, void *reply_end);

/* Registers a file for passthrough. Returns its id, or 0 where the kernel will not have it. */
int32_t backing_open(const struct view *view, int fd);
void backing_close(const struct view *view, int32_t backing_id);
/* Whether this process has the right to, and has not been told not to. */
bool passthrough_is_permitted(void);
