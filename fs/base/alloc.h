/*
 * Allocation that does not return on failure. A half-built policy must never be used, and both programs have a safe
 * way to stop: isoctl has started nothing, and a worker is replaced by its keeper.
 */
#pragma once

#include <stddef.h>

#include "base/cleanup.h"

/* Makes jansson's allocations fatal too. `on_failure` reports and exits; without one the process aborts. */
void alloc_init(void (*on_failure)(void));
_Noreturn void alloc_fail(void);

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *xrealloc(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull, malloc));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull, malloc));
char *xasprintf(const char *format, ...) _printf_(1, 2) __attribute__((returns_nonnull, malloc));

/* Makes room for one more element in an array that holds `count`, and has only ever grown through this function. */
void *array_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
