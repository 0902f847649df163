/*
 * What the worker remembers of content that it has found to have an approved digest: a small file's bytes, or the
 * checkpoints of a large one. It goes by the digest alone, so nothing that the host does can make it wrong. It is
 * bounded, and whatever is dropped, or lost with a worker, is made again from the host's file.
 */
#pragma once

#include "nodes/view.h"

struct approved {
	struct digest digest;
	uint64_t size;
	char *bytes;
	struct digest_stream *checkpoints; /* see ops/hashing.h */
	size_t cost;                       /* the size of whichever of the two it has */
	struct approved *newer, *older;
};

/* NULL if it is not known. Valid until the next host call, or call to this module. */
const struct approved *approved_find(struct view *view, const struct digest *digest);
/* Takes over what `model` points to. The result is valid as long as that of approved_find(). */
const struct approved *approved_add(struct view *view, const struct approved *model);
/* For prefetching: copies a file of at most `room` bytes, and returns its size, or 0. */
size_t approved_copy(struct view *view, const struct digest *digest, char *buffer, size_t room);
/* Drops the bytes. Checkpoints are small for the work that they save, and stay. */
void approved_release_memory(struct view *view);
void approved_detach(struct view *view);
