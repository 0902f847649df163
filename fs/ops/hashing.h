/*
 * Verifying a file that is too large to keep in memory. A pass hashes it on other threads, a slice at a time, and
 * notes the state of the hash at the start of each block. If the digest is the approved one, those checkpoints go to
 * cache/approved.h. A block that is read later is the approved one if it takes the hash from its checkpoint to the
 * next.
 *
 * The request that waits is parked. Each time it is served again it starts the next slice, so a pass that nobody waits
 * for goes no further.
 */
#pragma once

#include "nodes/view.h"

struct hashing_request {
	const char *path;
	const struct digest *approved;
	uint64_t size;      /* how much of the file to hash */
	uint64_t stat_hash; /* of the file now, or 0 if that says nothing about its content */
	/*
	 * A pass that began earlier counts only if the file is known to be the same. With 0, for a request whose
	 * arrival is not known, any success counts, and a failure of the last second.
	 */
	int64_t since;
};

/*
 * 0 if the file has the approved bytes, and `request` then has the size and the stat hash of that pass. -EBADMSG if it
 * has others. -EINPROGRESS if the request has been parked.
 */
int hashing_verify(struct view *view, struct hashing_request *request);
/* The size of the blocks of a file of this size. */
size_t hashing_block_size(uint64_t file_size);
/* Whether `data`, which starts at a block and ends with one or with the file, lies between these checkpoints. */
bool hashing_confirms(const struct digest_stream *before, const char *data, size_t length,
		      const struct digest_stream *after);
/* No job may be left. */
void hashing_detach(struct view *view);
