/* SHA-256 and random tokens, as lower-case hexadecimal text. */
#pragma once

#include <stddef.h>

struct digest {
	char hex[65];
};

struct digest digest_of(const void *data, size_t length);
/* 256 bits from the kernel's generator. Any prefix of it is a random token too. */
struct digest digest_random(void);
/* Takes a digest as people paste it: in either case, after "sha256:", or as one line of a checksum tool. Or -EINVAL. */
int digest_parse(const char *text, struct digest *ret);
