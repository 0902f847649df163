#include "base/buffer.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

char *buffer_reserve(struct buffer *buffer, size_t length)
{
	if (!buffer->data || buffer->length + length >= buffer->capacity) {
		buffer->capacity = buffer->length + buffer->length / 2 + length + 64;
		buffer->data = xrealloc(buffer->data, buffer->capacity, 1);
	}
	return buffer->data + buffer->length;
}

void buffer_append(struct buffer *buffer, const void *data, size_t length)
{
	char *end = buffer_reserve(buffer, length);

	if (length)
		memcpy(end, data, length);
	buffer_truncate(buffer, buffer->length + length);
}

void buffer_add(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

void buffer_add_char(struct buffer *buffer, char c)
{
	buffer_append(buffer, &c, 1);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
	_cleanup_free_ char *text = NULL;

	if (vasprintf(&text, format, arguments) < 0)
		alloc_fail();
	buffer_add(buffer, text);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(buffer, format, arguments);
	va_end(arguments);
}

void buffer_truncate(struct buffer *buffer, size_t length)
{
	buffer->length = length;
	if (buffer->data)
		buffer->data[length] = '\0';
}

const char *buffer_text(const struct buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer)
{
	char *text = buffer->data ? buffer->data : xstrdup("");

	*buffer = (struct buffer){0};
	return text;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){0};
}

void strings_push(struct strings *list, char *text)
{
	list->items = array_grow(list->items, list->count + 1, sizeof(char *));
	list->items[list->count++] = text;
	list->items[list->count] = NULL;
}

void strings_add_all(struct strings *list, const char *const *texts)
{
	for (; *texts; texts++)
		strings_push(list, xstrdup(*texts));
}

bool strings_contain(const struct strings *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		if (!strcmp(list->items[i], text))
			return true;
	return false;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort_unique(struct strings *list)
{
	size_t kept = 1;

	if (!list->count)
		return;
	qsort(list->items, list->count, sizeof(char *), compare_strings);
	for (size_t i = 1; i < list->count; i++) {
		if (strcmp(list->items[kept - 1], list->items[i]) != 0)
			list->items[kept++] = list->items[i];
		else
			free(list->items[i]);
	}
	list->count = kept;
	list->items[kept] = NULL;
}

void strings_free(struct strings *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct strings){0};
}
