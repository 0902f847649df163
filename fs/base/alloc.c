#include "base/alloc.h"

#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void (*failure_handler)(void);

void alloc_fail(void)
{
	if (failure_handler)
		failure_handler();
	abort();
}

static void *checked(void *memory)
{
	if (!memory)
		alloc_fail();
	return memory;
}

static void *checked_malloc(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void alloc_init(void (*on_failure)(void))
{
	failure_handler = on_failure;
	json_set_alloc_funcs(checked_malloc, free);
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size));
}

void *xrealloc(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *xasprintf(const char *format, ...)
{
	char *text = NULL;
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return checked(length < 0 ? NULL : text);
}

void *array_grow(void *array, size_t count, size_t size)
{
	/* The capacity is the next power of two, so it need not be stored. */
	if (array && (count & (count - 1)))
		return array;
	return xrealloc(array, count ? count * 2 : 1, size);
}
