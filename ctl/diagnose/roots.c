#include "diagnose/roots.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "rules/resolve.h"

static char *resolve_from(const char *start, const char *path, int *links_left)
{
	_cleanup_free_ char *copy = xstrdup(path);
	char *resolved = xstrdup(*path == '/' ? "/" : start);

	component_foreach (name, copy) {
		_cleanup_free_ char *parent = resolved;
		_cleanup_free_ char *next = path_join(parent, name);
		_cleanup_free_ char *target = NULL;

		resolved = realpath(next, NULL);
		/* A link whose target is missing still says where a file would be made. */
		if (!resolved && (*links_left)-- > 0)
			target = file_read_link(AT_FDCWD, next);
		if (!resolved)
			resolved = target ? resolve_from(parent, target, links_left) : TAKE(next);
	}
	return resolved;
}

char *root_resolve(const char *path)
{
	return resolve_from("/", path, &(int){LINK_LIMIT});
}

bool root_covers(const char *root, const char *path)
{
	_cleanup_free_ char *resolved = root_resolve(root);

	return path_covers(root, path) || path_covers(resolved, path);
}

void roots_within(const struct spec *spec, struct strings *out)
{
	json_t *pattern;
	size_t i;

	json_array_foreach (json_object_get(json_object_get(spec->policy, "skills"), "within"), i, pattern) {
		_cleanup_free_ char *path = pattern_path(json_string_value(pattern), spec->session);

		strings_push(out, root_resolve(path));
	}
}

bool roots_hold(const struct spec *spec, const char *path)
{
	_cleanup_free_ char *resolved = root_resolve(path);
	_cleanup_strings_ struct strings roots = {0};

	roots_within(spec, &roots);
	for (size_t i = 0; i < roots.count; i++)
		if (path_covers(roots.items[i], path) || path_covers(roots.items[i], resolved))
			return true;
	return false;
}
