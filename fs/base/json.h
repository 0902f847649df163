/* JSON on top of jansson: reading files as people save them, and building values from bytes that may not be UTF-8. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/buffer.h"

#define JSON_DEPTH_LIMIT 64
/* A value takes up to 300 bytes once parsed, so limiting the file's size does not bound memory enough. */
#define JSON_VALUE_LIMIT 400000
#define _cleanup_json_ _cleanup_(json_decrefp)

struct json_fault {
	int line;
	char text[256];
};

/*
 * Accepts a byte-order mark, UTF-16, UTF-32, comments and trailing commas, and rewrites `bytes` on the way. `flags`
 * are jansson's. Returns NULL, and the reason, for anything else that is not JSON.
 */
json_t *json_read_forgiving(struct buffer *bytes, size_t flags, struct json_fault *ret_fault);
/*
 * Only the rewriting: into UTF-8 in which comments, trailing commas and all white space are spaces and newlines.
 * Returns where the JSON starts, or NULL if it cannot be converted or is past a limit. The syntax is not checked.
 */
const char *json_make_strict(struct buffer *bytes, size_t value_limit, struct json_fault *ret_fault);

/* A string in which bytes that are not UTF-8 read \xNN; null for NULL. */
json_t *json_text(const char *text);
/* NULL unless the member is a string. */
const char *json_get_string(const json_t *object, const char *key);
json_int_t json_get_integer(const json_t *object, const char *key);
bool json_get_bool(const json_t *object, const char *key);
json_t *json_from_strings(const struct strings *list);
/* Appends the serialized value. `flags` are those of json_dumps(). */
void json_print(struct buffer *out, const json_t *value, size_t flags);
