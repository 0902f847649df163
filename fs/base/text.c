#include "base/text.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/buffer.h"

size_t text_decode(const char *text, uint32_t *ret_character)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = bytes[0] < 0x80 ? 1 : bytes[0] < 0xc0 ? 0 : bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	uint32_t character = length == 1 ? bytes[0] : bytes[0] & (0x7fU >> length);

	if (!length || bytes[0] > 0xf4)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		character = character << 6 | (bytes[i] & 0x3fU);
	}
	if (character < smallest[length] || character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
		return 0;
	*ret_character = character;
	return length;
}

bool text_is_utf8(const char *text)
{
	uint32_t character;

	for (size_t length; *text; text += length)
		if (!(length = text_decode(text, &character)))
			return false;
	return true;
}

bool text_starts_blank(const char *text)
{
	uint32_t c = 0;

	text_decode(text, &c);
	return c == ' ' || c == 0xa0 || c == 0xad || c == 0x1680 || (c >= 0x2000 && c <= 0x200f) ||
	       (c >= 0x2028 && c <= 0x202f) || (c >= 0x205f && c <= 0x206f) || c == 0x3000 || c == 0xfeff;
}

const char *text_final_blank(const char *text)
{
	const char *end = text + strlen(text), *last = end;
	uint32_t character;

	while (last > text && (*--last & 0xc0) == 0x80)
		continue;
	return text_starts_blank(last) && last + text_decode(last, &character) == end ? last : NULL;
}

static bool steers_terminal(uint32_t c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || c == 0x61c || c == 0x200e || c == 0x200f ||
	       (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

static char *escape(const char *text, bool for_terminal)
{
	struct buffer out = {0};

	while (*text) {
		uint32_t character = 0;
		size_t length = text_decode(text, &character);

		if (length && !(for_terminal && steers_terminal(character))) {
			buffer_append(&out, text, length);
			text += length;
		} else {
			buffer_printf(&out, "\\x%02x", (unsigned char)*text++);
		}
	}
	return buffer_take(&out);
}

char *text_to_utf8(const char *text)
{
	return escape(text, false);
}

char *text_printable(const char *text)
{
	return escape(text, true);
}

char *text_shell_quote(const char *text)
{
	struct buffer out = {0};
	bool plain = *text;

	for (const char *p = text; *p; p++)
		plain = plain && (isalnum((unsigned char)*p) || strchr("%+,-./:=@_", *p));
	if (plain)
		return xstrdup(text);
	buffer_add_char(&out, '\'');
	for (; *text; text++) {
		if (*text == '\'')
			buffer_add(&out, "'\\'");
		buffer_add_char(&out, *text);
	}
	buffer_add_char(&out, '\'');
	return buffer_take(&out);
}

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Levenshtein distance that ignores case, over the first 63 bytes. Swapping two neighbours is one edit. */
static size_t distance(const char *a, const char *b)
{
	size_t rows = strnlen(a, 63), columns = strnlen(b, 63);
	unsigned char cost[64][64];

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			size_t best = i + j;

			if (i && j) {
				best = cost[i - 1][j - 1];
				best += tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
				best = smaller(best, smaller(cost[i - 1][j], cost[i][j - 1]) + 1);
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = smaller(best, cost[i - 2][j - 2] + 1U);
			cost[i][j] = (unsigned char)best;
		}
	}
	return cost[rows][columns];
}

const char *text_nearest(const char *word, const char *const *known)
{
	const char *nearest = *known;

	for (; *known; known++)
		if (distance(word, *known) < distance(word, nearest))
			nearest = *known;
	return nearest;
}

const char *text_near(const char *word, const char *const *known)
{
	const char *nearest = text_nearest(word, known);
	size_t length = strlen(word);

	if (nearest && distance(word, nearest) <= (length < 6 ? 1 : 2))
		return nearest;
	while (*known && (length < 3 || !text_after(*known, word)))
		known++;
	return *known;
}

bool text_is_listed(const char *list, const char *word)
{
	for (size_t length; *list; list += length + (list[length] == ' ')) {
		length = strcspn(list, " ");
		if (!strncmp(list, word, length) && !word[length])
			return true;
	}
	return false;
}

uint64_t text_hash(uint64_t seed, const char *text)
{
	uint64_t hash = (seed + 1) * 0x9e3779b97f4a7c15U;

	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93U;
	return hash ^ hash >> 32;
}

int text_to_number(const char *text, uint64_t max, uint64_t *ret_number)
{
	char *end;
	uint64_t number;

	if (!text || !isdigit((unsigned char)*text))
		return -EINVAL;
	errno = 0;
	number = strtoull(text, &end, 10);
	if (errno || *end || number > max)
		return -EINVAL;
	*ret_number = number;
	return 0;
}
