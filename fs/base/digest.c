/* The low-level calls start no provider and read no openssl.cnf, which would cost `run` about two milliseconds. */
#define OPENSSL_API_COMPAT 0x10100000L

#include "base/digest.h"

#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

static struct digest to_hex(const unsigned char *bytes)
{
	struct digest digest;

	for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++)
		snprintf(digest.hex + 2 * i, 3, "%02x", bytes[i]);
	return digest;
}

struct digest digest_of(const void *data, size_t length)
{
	unsigned char bytes[SHA256_DIGEST_LENGTH];
	SHA256_CTX context;

	SHA256_Init(&context);
	SHA256_Update(&context, data, length);
	SHA256_Final(bytes, &context);
	return to_hex(bytes);
}

struct digest digest_random(void)
{
	unsigned char bytes[SHA256_DIGEST_LENGTH];

	if (getentropy(bytes, sizeof(bytes)) < 0)
		abort();
	return to_hex(bytes);
}
