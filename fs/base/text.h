/* Text that may come from a session: comparing it, and making it safe to print. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* NULL equals only NULL. */
static inline bool text_equal(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

/* What follows `prefix` in `text`, or NULL. */
static inline const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) != 0 ? NULL : text + length;
}

static inline bool text_ends_with(const char *text, const char *end)
{
	size_t length = strlen(text), end_length = strlen(end);

	return end_length <= length && !strcmp(text + length - end_length, end);
}

/* The length of the well-formed UTF-8 character at `text`, or 0. */
size_t text_decode(const char *text, uint32_t *ret_character);
bool text_is_utf8(const char *text);
/* Whether `text` starts with a space of any kind, or with a character that has no width. */
bool text_starts_blank(const char *text);
/* The last character of `text` if it is such a character, or NULL. */
const char *text_final_blank(const char *text);
/* Bytes that are not UTF-8 become \xNN. */
char *text_to_utf8(const char *text);
/* Like text_to_utf8(), and also escapes control characters and those that reorder or break a line on a terminal. */
char *text_printable(const char *text);
/* Quotes `text` as one word for a POSIX shell. */
char *text_shell_quote(const char *text);
/* For "did you mean": the member of the NULL-terminated `known` that `word` is a likely typo or a prefix of, or NULL.
 */
const char *text_near(const char *word, const char *const *known);
/* Whether `word` is one of the words in `list`, which are separated by single spaces. */
bool text_is_listed(const char *list, const char *word);
uint64_t text_hash(uint64_t seed, const char *text);
/* A whole decimal number of at most `max`, or -EINVAL. */
int text_to_number(const char *text, uint64_t max, uint64_t *ret_number);
