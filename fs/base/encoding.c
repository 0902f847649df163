#include "base/encoding.h"

#include <iconv.h>
#include <stdint.h>

/* The zero bytes around the first character give the encoding away even without a BOM. */
static const char *detect_utf16_or_utf32(const struct buffer *bytes)
{
	const unsigned char *b = (const unsigned char *)bytes->data;

	if (bytes->length < 4)
		return NULL;
	if (!b[0] && !b[1])
		return "UTF-32BE";
	if (!b[2] && !b[3])
		return "UTF-32LE";
	if (!b[0] || (b[0] == 0xfe && b[1] == 0xff))
		return "UTF-16BE";
	return !b[1] || (b[0] == 0xff && b[1] == 0xfe) ? "UTF-16LE" : NULL;
}

static bool convert_to_utf8(struct buffer *bytes, const char *encoding)
{
	iconv_t converter = iconv_open("UTF-8", encoding);
	size_t in_left = bytes->length, out_left = 2 * bytes->length;
	struct buffer converted = {0};
	char *in = bytes->data, *out;
	bool complete;

	if ((intptr_t)converter == -1)
		return false;
	out = buffer_reserve(&converted, out_left);
	complete = iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1;
	iconv_close(converter);
	buffer_truncate(&converted, (size_t)(out - converted.data));
	buffer_free(bytes);
	*bytes = converted;
	return complete;
}

bool encoding_to_utf8(struct buffer *bytes)
{
	const char *encoding = detect_utf16_or_utf32(bytes);

	return !encoding || convert_to_utf8(bytes, encoding);
}
