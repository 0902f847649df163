/* SHA256_Init(), unlike the EVP API, loads no provider or openssl.cnf, which would cost `run` about 2 ms. */
#define OPENSSL_API_COMPAT 0x10100000L

#include "base/digest.h"

#include <ctype.h>
#include <errno.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#define SPACE " \t\r\n"

static struct digest to_hex(const unsigned char *bytes)
{
	static const char digits[] = "0123456789abcdef";
	struct digest digest = {0};

	for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++) {
		digest.hex[2 * i] = digits[bytes[i] >> 4];
		digest.hex[2 * i + 1] = digits[bytes[i] & 15];
	}
	return digest;
}

_Static_assert(sizeof(SHA256_CTX) <= sizeof(struct digest_stream), "a stream holds a context");

void digest_stream_start(struct digest_stream *ret)
{
	SHA256_Init((SHA256_CTX *)ret);
}

void digest_stream_add(struct digest_stream *stream, const void *data, size_t length)
{
	SHA256_Update((SHA256_CTX *)stream, data, length);
}

struct digest digest_stream_value(const struct digest_stream *stream)
{
	unsigned char bytes[SHA256_DIGEST_LENGTH];
	SHA256_CTX context;

	memcpy(&context, stream, sizeof(context));
	SHA256_Final(bytes, &context);
	return to_hex(bytes);
}

bool digest_equal(const struct digest *one, const struct digest *other)
{
	return !strcmp(one->hex, other->hex);
}

struct digest digest_of(const void *data, size_t length)
{
	struct digest_stream stream;

	digest_stream_start(&stream);
	digest_stream_add(&stream, data, length);
	return digest_stream_value(&stream);
}

struct digest digest_random(void)
{
	unsigned char bytes[SHA256_DIGEST_LENGTH];

	if (getentropy(bytes, sizeof(bytes)) < 0)
		abort();
	return to_hex(bytes);
}

/* Where the hexadecimal digest starts in a line of a checksum tool's output. */
static const char *find_digits(const char *line)
{
	const char *equals = strrchr(line, '=');

	/* sha256sum starts a line with a backslash when it has escaped the file's name. */
	line += *line == '\\';
	if (!strncasecmp(line, "sha256:", 7))
		return line + 7;
	/* "SHA256 (FILE) = HEX" is from sha256sum --tag and the BSDs, and "SHA2-256(FILE)= HEX" from openssl. */
	return equals && (!strncmp(line, "SHA256", 6) || !strncmp(line, "SHA2-256", 8)) ? equals + 1 : line;
}

int digest_parse(const char *text, struct digest *ret)
{
	const size_t length = sizeof(ret->hex) - 1;
	const char *line = text + strspn(text, SPACE), *end = line + strcspn(line, "\r\n"), *digits = find_digits(line);

	digits += strspn(digits, " ");
	/* Reject more than one line: the first might be the digest of another file. */
	if (end[strspn(end, SPACE)] || strspn(digits, "0123456789abcdefABCDEF") != length ||
	    strcspn(digits, SPACE) != length)
		return -EINVAL;
	for (size_t i = 0; i < length; i++)
		ret->hex[i] = (char)tolower((unsigned char)digits[i]);
	ret->hex[length] = '\0';
	return 0;
}
