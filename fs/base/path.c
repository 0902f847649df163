#include "base/path.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

char *path_next(char **rest)
{
	return strtok_r(*rest, "/", rest);
}

char *path_join(const char *directory, const char *name)
{
	size_t length = strlen(directory);

	name += strspn(name, "/");
	return xasprintf("%s%s%s", directory, !*name || (length && directory[length - 1] == '/') ? "" : "/", name);
}

char *path_parent(const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash)
		return xstrdup(".");
	return xstrndup(path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_name(const char *path)
{
	/* The GNU version, from <string.h>: it does not modify `path`, and gives "" after a trailing slash. */
	return basename(path);
}

char *path_absolute(const char *path)
{
	_cleanup_free_ char *directory = NULL;

	if (*path == '/')
		return xstrdup(path);
	directory = getcwd(NULL, 0);
	return directory ? path_join(directory, path) : NULL;
}

bool path_covers(const char *directory, const char *path)
{
	const char *rest = text_after(path, directory);

	return rest && (!*rest || *rest == '/' || !directory[1]);
}
