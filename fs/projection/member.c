/*
 * The "member" mode. The store's syntax is checked in place and the member's text is copied as it is. A parser that
 * builds a tree needs many times the store's size: jansson up to 300 bytes for a value, and SQLite 16.
 */
#include <ctype.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "projection/projection.h"

#define STORE_LIMIT ((size_t)256 << 20)
#define LONGEST_ESCAPE (sizeof("\\u0000") - 1)

struct scan {
	const char *at; /* in text that ends with a NUL; after a failure, where that is */
	const char *session;
	const char *member, *member_end; /* the session's value; of several, the last */
};

static bool skip_char(struct scan *scan, char c)
{
	if (*scan->at != c)
		return false;
	scan->at++;
	return true;
}

/* json_make_strict() leaves no other white space. */
static void skip_space(struct scan *scan)
{
	while (*scan->at == ' ' || *scan->at == '\n')
		scan->at++;
}

static bool skip_word(struct scan *scan, const char *word)
{
	const char *after = text_after(scan->at, word);

	if (after)
		scan->at = after;
	return after;
}

static bool skip_digits(struct scan *scan)
{
	const char *start = scan->at;

	while (isdigit((unsigned char)*scan->at))
		scan->at++;
	return scan->at > start;
}

static bool skip_number(struct scan *scan)
{
	skip_char(scan, '-');
	if (!skip_char(scan, '0') && !skip_digits(scan))
		return false;
	if (skip_char(scan, '.') && !skip_digits(scan))
		return false;
	if (!skip_char(scan, 'e') && !skip_char(scan, 'E'))
		return true;
	if (!skip_char(scan, '+'))
		skip_char(scan, '-');
	return skip_digits(scan);
}

/* The length of the character or escape at `at` in a string, or 0 if JSON does not allow it there. */
static size_t character_length(const char *at)
{
	uint32_t character;

	if ((unsigned char)*at >= 0x80)
		return text_decode(at, &character);
	if (*at != '\\')
		return *at >= ' ';
	if (at[1] != 'u')
		return at[1] && strchr("\"\\/bfnrt", at[1]) ? 2 : 0;
	for (size_t i = 2; i < LONGEST_ESCAPE; i++)
		if (!isxdigit((unsigned char)at[i]))
			return 0;
	return LONGEST_ESCAPE;
}

static bool skip_string(struct scan *scan)
{
	if (!skip_char(scan, '"'))
		return false;
	for (size_t length; *scan->at != '"' && (length = character_length(scan->at));)
		scan->at += length;
	return skip_char(scan, '"');
}

/* `key` has its quotes, and may spell the id with escapes. */
static bool is_session(const char *session, const char *key, size_t size)
{
	size_t length = strlen(session);
	_cleanup_json_ json_t *decoded = NULL;

	if (!memchr(key, '\\', size))
		return size == length + 2 && !memcmp(key + 1, session, length);
	if (size <= length * LONGEST_ESCAPE + 2)
		decoded = json_loadb(key, size, JSON_DECODE_ANY, NULL);
	return text_equal(json_string_value(decoded), session);
}

static bool skip_value(struct scan *scan, bool is_top);

/* NOLINTNEXTLINE(misc-no-recursion): json_make_strict() limits the depth. */
static bool skip_member(struct scan *scan, bool in_top)
{
	const char *key = scan->at, *value;
	bool own;

	if (!skip_string(scan))
		return false;
	own = in_top && is_session(scan->session, key, (size_t)(scan->at - key));
	skip_space(scan);
	if (!skip_char(scan, ':'))
		return false;
	skip_space(scan);
	value = scan->at;
	if (!skip_value(scan, false))
		return false;
	if (own) {
		scan->member = value;
		scan->member_end = scan->at;
	}
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool skip_value(struct scan *scan, bool is_top)
{
	char end = *scan->at == '{' ? '}' : ']';

	if (*scan->at == '"')
		return skip_string(scan);
	if (islower((unsigned char)*scan->at))
		return skip_word(scan, "true") || skip_word(scan, "false") || skip_word(scan, "null");
	if (!skip_char(scan, '{') && !skip_char(scan, '['))
		return skip_number(scan);
	skip_space(scan);
	if (skip_char(scan, end))
		return true;
	do {
		skip_space(scan);
		if (!(end == '}' ? skip_member(scan, is_top) : skip_value(scan, false)))
			return false;
		skip_space(scan);
	} while (skip_char(scan, ','));
	return skip_char(scan, end);
}

/* Returns the cause of a failure, or NULL. */
static char *find_member(struct buffer *store, struct scan *scan)
{
	struct json_fault fault = {.line = 1};
	const char *start = json_make_strict(store, SIZE_MAX, &fault);
	bool is_object, valid;

	if (!start)
		return xasprintf("it is not valid JSON, at line %d: %s", fault.line, fault.text);
	scan->at = start;
	skip_space(scan);
	is_object = *scan->at == '{';
	valid = skip_value(scan, true);
	if (valid)
		skip_space(scan);
	if (valid && scan->at == store->data + store->length)
		return is_object ? NULL : xstrdup("it is not a JSON object");
	for (; start < scan->at; start++)
		fault.line += *start == '\n';
	return xasprintf("it is not valid JSON, at line %d", fault.line);
}

int projection_member(const char *path, const char *session, struct buffer *out, char **ret_cause)
{
	_cleanup_close_ int fd = file_open_exact(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0, 0);
	_cleanup_buffer_ struct buffer store = {0};
	_cleanup_json_ json_t *key = json_text(session);
	struct scan scan = {.session = session};
	int r = fd < 0 ? fd : file_read(fd, STORE_LIMIT, &store);

	*ret_cause = r < 0 ? xstrdup(r == -EFBIG ? "it is over the limit of 256 MiB" : strerrordesc_np(-r))
			   : find_member(&store, &scan);
	if (*ret_cause)
		return -1;
	if (!scan.member) {
		buffer_add(out, "{}\n");
		return 0;
	}
	buffer_add(out, "{\n  ");
	json_print(out, key, JSON_ENCODE_ANY);
	buffer_add(out, ": ");
	buffer_append(out, scan.member, (size_t)(scan.member_end - scan.member));
	buffer_add(out, "\n}\n");
	return 0;
}
