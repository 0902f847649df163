/* SHA256_Init(), unlike the EVP API, loads no provider or openssl.cnf, which would cost `run` about 2 ms. */
#define OPENSSL_API_COMPAT 0x10100000L

#include "base/digest.h"

#include <ctype.h>
#include <errno.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#define SPACE " \t\r\n"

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
