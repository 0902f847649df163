/* Scoped cleanup attributes. None of them changes errno. */
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define _cleanup_(function) __attribute__((cleanup(function)))
#define _cleanup_free_ _cleanup_(free_pointer)
#define _cleanup_close_ _cleanup_(close_fd)
#define _printf_(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#define _unused_ __attribute__((unused))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Moves a pointer out of a variable that has a cleanup attribute. */
#define TAKE(pointer) ((__typeof__(pointer))take_pointer(&(pointer)))

static inline void *take_pointer(void *slot)
{
	void *value = *(void **)slot;

	*(void **)slot = NULL;
	return value;
}

static inline void free_pointer(void *slot)
{
	free(take_pointer(slot));
}

static inline int take_fd(int *slot)
{
	int fd = *slot;

	*slot = -1;
	return fd;
}

static inline void close_fd(int *slot)
{
	int saved = errno;

	if (*slot >= 0)
		close(take_fd(slot));
	errno = saved;
}

/* Turns a system call's result into "the value, or a negative errno". */
static inline int negative_errno(long result)
{
	if (result >= 0)
		return (int)result;
	return errno > 0 ? -errno : -EIO;
}
