#include "diagnose/temporary-names.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/tools.h"
#include "policy/pattern.h"

#define FILE_MARK "{}"

/* Whether `name` has the shape, with its first `length` bytes after the shape's prefix in the place of the mark. */
static bool has_shape(const char *name, const char *shape, size_t length)
{
	size_t prefix = (size_t)(strstr(shape, FILE_MARK) - shape);

	return prefix + length < strlen(name) && !strncmp(name, shape, prefix) &&
	       fnmatch(shape + prefix + strlen(FILE_MARK), name + prefix + length, 0) == 0;
}

static char *find_file(const char *path, const char *shape, file_test *test, const void *data)
{
	_cleanup_free_ char *directory = path_parent(path);
	const char *name = path_name(path);

	/* The longest name first: a.json.lock belongs to a.json, not to a. */
	for (size_t length = strlen(name); length; length--) {
		_cleanup_free_ char *own = has_shape(name, shape, length)
						   ? xstrndup(name + (strstr(shape, FILE_MARK) - shape), length)
						   : NULL;
		_cleanup_free_ char *file = own ? path_join(directory, own) : NULL;

		if (file && test(data, file))
			return TAKE(file);
	}
	return NULL;
}

static char *fill_rule(const char *rule, const char *file)
{
	_cleanup_free_ char *pattern = pattern_escape(file);
	const char *name = path_name(pattern), *mark = strstr(rule, FILE_MARK);

	return xasprintf("%.*s%.*s%s%s", (int)(name - pattern), pattern, (int)(mark - rule), rule, name,
			 mark + strlen(FILE_MARK));
}

char *temporary_name_pattern(const char *path, file_test *test, const void *data, char **ret_file)
{
	const json_t *kind, *shape;
	size_t i, k;

	json_array_foreach (tools_list("temporary_names"), i, kind)
		json_array_foreach (json_object_get(kind, "names"), k, shape)
			if ((*ret_file = find_file(path, json_string_value(shape), test, data)))
				return fill_rule(json_get_string(kind, "rule"), *ret_file);
	return NULL;
}
