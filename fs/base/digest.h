/* SHA-256 and random tokens, as lower-case hexadecimal text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct digest {
	char hex[65];
};

/* A hash under way. A copy of it goes on from the same point. */
struct digest_stream {
	uint32_t state[28];
};

void digest_stream_start(struct digest_stream *ret);
void digest_stream_add(struct digest_stream *stream, const void *data, size_t length);
/* The digest of what has been added so far. */
struct digest digest_stream_value(const struct digest_stream *stream);

bool digest_equal(const struct digest *one, const struct digest *other);
struct digest digest_of(const void *data, size_t length);
/* 256 bits from the kernel's generator. Any prefix of it is a random token too. */
struct digest digest_random(void);
/* Takes a digest as people paste it: in either case, after "sha256:", or as one line of a checksum tool. Or -EINVAL. */
int digest_parse(const char *text, struct digest *ret);
