#include "base/json.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/encoding.h"
#include "base/text.h"

/* The second digit of a \uDxxx escape at `p`, or 0. */
static int surrogate_digit(const char *p)
{
	bool escape = p[0] == '\\' && p[1] == 'u' && (p[2] == 'd' || p[2] == 'D') && isxdigit((unsigned char)p[3]) &&
		      isxdigit((unsigned char)p[4]) && isxdigit((unsigned char)p[5]);

	return escape && p[3] >= '8' ? tolower((unsigned char)p[3]) : 0;
}

/* JavaScript writes half a surrogate pair when it cuts a title short. jansson refuses that, so it becomes U+FFFD. */
static char *skip_string(char *p)
{
	for (p++; *p && *p != '"'; p++) {
		int digit = surrogate_digit(p);

		if (digit && digit < 'c' && surrogate_digit(p + 6) >= 'c')
			p += 11;
		else if (digit)
			memcpy(++p, (char[]){'u', 'f', 'f', 'f', 'd'}, 5);
		else if (*p == '\\' && p[1])
			p++;
	}
	return *p ? p + 1 : p;
}

static char *comment_end(char *p)
{
	char *end;

	if (*p == '#' || text_after(p, "//"))
		return p + strcspn(p, "\r\n");
	end = text_after(p, "/*") ? strstr(p + 2, "*/") : NULL;
	return end ? end + 2 : NULL;
}

/*
 * Overwrites comments and trailing commas with spaces, so line numbers stay right. Returns the position at which the
 * limit on depth or on values is exceeded, or NULL.
 */
static const char *erase_comments_and_trailing_commas(char *p, size_t values_left, const char **ret_limit)
{
	char *comma = NULL, previous = '[';
	int depth = 0;

	while (*p) {
		char *end = comment_end(p);

		if (end || isspace((unsigned char)*p)) {
			for (end = end ? end : p + 1; p < end; p++)
				*p = *p == '\n' || (*p == '\r' && p[1] != '\n') ? '\n' : ' ';
			continue;
		}
		if ((*p == '[' || *p == '{') && ++depth > JSON_DEPTH_LIMIT) {
			*ret_limit = "JSON is nested deeper than the limit of 64 levels";
			return p;
		}
		if (*p == ']' || *p == '}') {
			depth--;
			if (comma)
				*comma = ' ';
		} else if (strchr("[{,", previous) && !values_left--) {
			*ret_limit = "JSON has more than the limit of 400,000 values";
			return p;
		}
		comma = *p == ',' && !strchr("[{,", previous) ? p : NULL;
		previous = *p;
		p = *p == '"' ? skip_string(p) : p + 1;
	}
	return NULL;
}

static const char *syntax_error_at(const char *start, const char *at, const char *text, struct json_fault *fault)
{
	for (fault->line = 1; start < at; start++)
		fault->line += *start == '\n';
	snprintf(fault->text, sizeof(fault->text), "%s", text);
	return NULL;
}

const char *json_make_strict(struct buffer *bytes, size_t value_limit, struct json_fault *ret_fault)
{
	const char *past_limit, *limit;
	char *start;

	if (!encoding_to_utf8(bytes))
		return syntax_error_at(bytes->data, bytes->data + bytes->length, ENCODING_FAULT, ret_fault);
	buffer_append(bytes, "", 0);
	for (start = bytes->data; text_after(start, UTF8_BOM);)
		start += 3;
	past_limit = erase_comments_and_trailing_commas(start, value_limit, &limit);
	return past_limit ? syntax_error_at(start, past_limit, limit, ret_fault) : start;
}

json_t *json_read_forgiving(struct buffer *bytes, size_t flags, struct json_fault *ret_fault)
{
	const char *start = json_make_strict(bytes, JSON_VALUE_LIMIT, ret_fault);
	json_error_t error;
	json_t *value;

	if (!start)
		return NULL;
	value = json_loadb(start, bytes->length - (size_t)(start - bytes->data), flags, &error);
	if (value)
		return value;
	ret_fault->line = error.line;
	if (!bytes->length)
		snprintf(error.text, sizeof(error.text), "the file is empty");
	snprintf(ret_fault->text, sizeof(ret_fault->text), "%s%s", error.text,
		 json_error_code(&error) == json_error_invalid_utf8 ? "; save the file as UTF-8" : "");
	return NULL;
}

json_t *json_text(const char *text)
{
	_cleanup_free_ char *valid = text ? text_to_utf8(text) : NULL;

	return valid ? json_string_nocheck(valid) : json_null();
}

const char *json_get_string(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

json_int_t json_get_integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

bool json_get_bool(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_true(value);
}

json_t *json_from_strings(const struct strings *list)
{
	json_t *array = json_array();

	for (size_t i = 0; i < list->count; i++)
		json_array_append_new(array, json_text(list->items[i]));
	return array;
}

static int append_chunk(const char *data, size_t length, void *out)
{
	buffer_append(out, data, length);
	return 0;
}

void json_print(struct buffer *out, const json_t *value, size_t flags)
{
	json_dump_callback(value, append_chunk, out, flags | JSON_ENCODE_ANY);
}
