/*
 * The connection to the kernel: taking requests, answering each exactly once, and carrying them across a crash.
 *
 * A request is read straight into shared memory, and its answer is stored there before it is sent. A new worker sends
 * that answer again, which the kernel ignores if it has it, or else serves the request again. This needs no help from
 * the kernel, so it works the same on those that cannot resend requests.
 */
#pragma once

#include <fuse_lowlevel.h>

#include "nodes/view.h"

void channel_attach(struct view *view, const struct fuse_lowlevel_ops *ops);
void channel_detach(struct view *view);
/* Gives back the journals that are not in use. */
void channel_release_memory(struct view *view);

/* Serves the requests that dead workers left; call it before any other work. Returns when to call it again, or 0. */
int64_t channel_resume(struct view *view);
/* Whether any of those is unfinished. */
bool channel_is_resuming(const struct view *view);
/* Serves one request. -EAGAIN if there is none; -ENODEV once the view is unmounted. */
int channel_serve(struct view *view);

/* A number for the request being served, which is the same when it is served again. */
uint32_t channel_serial(const struct view *view);
/* As the kernel sent it: see newer-opcodes.h. */
uint32_t channel_opcode(const struct view *view);

/* Makes the coming reply to FUSE_OPEN or FUSE_CREATE a passthrough one, unless the id is 0. */
void channel_reply_with_passthrough(struct view *view, int32_t backing_id);

/* Call it just before a change that must not be made twice. */
void channel_begin(struct view *view, uint64_t first, uint64_t second);
/* If a dead worker got as far as channel_begin() with this request, what it passed; else NULL. */
const uint64_t *channel_resumed(const struct view *view);

/*
 * Sets the request aside, to be served again after channel_wake() and, with `poll`, at growing intervals. The caller
 * ends with fuse_reply_none(). Returns NULL when too many wait already.
 */
struct parked *channel_park(struct view *view, bool poll);
/* The same for a request that a job will answer, with channel_answer(). It cannot be interrupted. */
struct parked *channel_park_for_job(struct view *view);
/* The same until the kernel has had every notice posted so far. */
struct parked *channel_await_notices(struct view *view);
bool channel_has_awaited(const struct view *view);
void channel_answer(struct view *view, struct parked *parked, int error);
void channel_wake(struct view *view);
/* When the request being served first arrived. */
int64_t channel_arrival(const struct view *view);
/* Serves the parked requests if that is due. Returns when it will be next, or 0. */
int64_t channel_retry(struct view *view);

/* For a view that is ending, with no worker: fails every request that waits. Returns false once it is unmounted. */
bool channel_refuse_all(struct shared *shared);
/* For a killed worker that lingers: its creates can still succeed, and then leave no descriptor as their proof. */
void channel_doubt_creates(struct shared *shared);
/* For the keeper, to which it is only a hint: whether a request about this node is unanswered. */
bool channel_has_request_for(struct shared *shared, uint64_t node);
