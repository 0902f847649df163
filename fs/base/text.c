#include "base/text.h"

#include <ctype.h>
#include <sys/param.h>
#include <unistr.h>

#include "base/alloc.h"
#include "base/buffer.h"

#define UTF8_MAX_LENGTH 4

size_t text_decode(const char *text, uint32_t *ret_character)
{
	ucs4_t character;
	/* Counting the NUL makes it a character of length 1, and never lets the decoder read past it. */
	int length = u8_mbtoucr(&character, (const uint8_t *)text, strnlen(text, UTF8_MAX_LENGTH) + 1);

	if (length < 0)
		return 0;
	*ret_character = character;
	return (size_t)length;
}

bool text_is_utf8(const char *text)
{
	return !u8_check((const uint8_t *)text, strlen(text));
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
	const uint8_t *start = (const uint8_t *)text;
	ucs4_t character;
	const char *last = (const char *)u8_prev(&character, start + strlen(text), start);

	return last && text_starts_blank(last) ? last : NULL;
}

/* C0 and C1 controls, DEL, the bidirectional controls, and the line and paragraph separators. */
static bool is_terminal_control(uint32_t c)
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

		if (length && !(for_terminal && is_terminal_control(character))) {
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
	return text_is_utf8(text) ? xstrdup(text) : escape(text, false);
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
		/* In fish a backslash escapes inside single quotes too, and could end them early. */
		if (*text == '\'' || *text == '\\')
			buffer_printf(&out, "'\\%c'", *text);
		else
			buffer_add_char(&out, *text);
	}
	buffer_add_char(&out, '\'');
	return buffer_take(&out);
}

/* Levenshtein distance that ignores case, over the first 63 bytes. Swapping two neighbours is one edit. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows = strnlen(a, 63), columns = strnlen(b, 63);
	unsigned char cost[64][64];

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			size_t best = i + j;

			if (i && j) {
				best = cost[i - 1][j - 1];
				best += tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
				best = MIN(best, cost[i - 1][j] + 1U);
				best = MIN(best, cost[i][j - 1] + 1U);
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1U);
			cost[i][j] = (unsigned char)best;
		}
	}
	return cost[rows][columns];
}

static const char *find_nearest(const char *word, const char *const *known)
{
	const char *nearest = *known;

	for (; *known; known++)
		if (edit_distance(word, *known) < edit_distance(word, nearest))
			nearest = *known;
	return nearest;
}

const char *text_near(const char *word, const char *const *known)
{
	const char *nearest = find_nearest(word, known);
	size_t length = strlen(word);

	if (nearest && edit_distance(word, nearest) <= (length < 6 ? 1 : 2))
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
