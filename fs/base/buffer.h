/* A growing string, and a growing list of strings. Both start as {0}, and both keep a terminator after their end. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/cleanup.h"

struct buffer {
	char *data;
	size_t length, capacity;
};

#define _cleanup_buffer_ _cleanup_(buffer_free)

/* Returns room for `length` more bytes at the end, without counting them. */
char *buffer_reserve(struct buffer *buffer, size_t length);
void buffer_append(struct buffer *buffer, const void *data, size_t length);
void buffer_add(struct buffer *buffer, const char *text);
void buffer_add_char(struct buffer *buffer, char c);
void buffer_printf(struct buffer *buffer, const char *format, ...) _printf_(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) _printf_(2, 0);
void buffer_truncate(struct buffer *buffer, size_t length);
const char *buffer_text(const struct buffer *buffer) __attribute__((returns_nonnull));
char *buffer_take(struct buffer *buffer) __attribute__((returns_nonnull));
void buffer_free(struct buffer *buffer);

struct strings {
	char **items;
	size_t count;
};

#define _cleanup_strings_ _cleanup_(strings_free)

/* Takes ownership of `text`. */
void strings_push(struct strings *list, char *text);
/* Copies each argument. */
#define strings_add(list, ...) strings_add_all(list, (const char *const[]){__VA_ARGS__, NULL})
void strings_add_all(struct strings *list, const char *const *texts);
bool strings_contain(const struct strings *list, const char *text);
void strings_sort_unique(struct strings *list);
void strings_free(struct strings *list);
