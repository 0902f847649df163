/*
 * The names in a directory of the view. They are in the order of their hashes, and a hash is the offset at which a
 * reader goes on: so a listing needs no open handle, and one in progress survives a change or a new worker.
 *
 * The session's own changes leave a listing as it is, or emptying a directory while reading it would be quadratic. Each
 * name is looked up as it is sent, and a reader that starts again gets a new listing.
 */
#pragma once

#include "nodes/view.h"

/* "." and ".." come first. */
#define LISTING_FIRST_OFFSET 3

struct listing {
	const struct node *directory;
	struct buffer names;
	struct listed {
		int64_t offset;
		uint32_t name;
		uint8_t type; /* DT_ */
	} * entries;
	size_t count;
	bool unwatched_inputs; /* it depends on more than the directory's own watch reports */
};

void listings_attach(struct view *view);
void listings_detach(struct view *view);

/* The names that the policy shows; some may turn out not to exist. The caller must not free it. */
int listing_get(struct view *view, struct node *directory, const struct decision *decision, bool anew,
		struct listing **ret);
/* The index of the first entry after `offset`. */
size_t listing_seek(const struct listing *listing, int64_t offset);
/* NULL drops all. */
void listing_drop(struct view *view, const struct node *directory);
