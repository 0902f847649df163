#include "repository/real-path.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/resolve.h"

char *real_path(const char *directory, const char *path, struct strings *links)
{
	_cleanup_free_ char *copy = *path == '/' ? xstrdup(path) : path_join(directory, path);
	char *at = xstrdup("/"), *rest = copy;
	unsigned followed = 0;

	for (const char *name; (name = path_next(&rest));) {
		_cleanup_free_ char *next = NULL;
		_cleanup_free_ char *target = NULL;

		if (text_equal(name, "."))
			continue;
		next = text_equal(name, "..") ? path_parent(at) : path_join(at, name);
		target = followed < LINK_LIMIT ? file_read_link(AT_FDCWD, next) : NULL;
		if (!target) {
			free(at);
			at = TAKE(next);
			continue;
		}
		followed++;
		if (links)
			strings_add(links, next);
		if (*target == '/')
			at[1] = '\0';
		rest = path_join(target, rest);
		free(copy);
		copy = rest;
	}
	return at;
}
