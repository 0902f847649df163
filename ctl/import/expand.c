#include "import/expand.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"

struct walk {
	const struct expansion *how;
	struct strings parts;
	json_t *visited; /* a set of "PART DIRECTORY", which ends cycles of links */
	struct strings *matches;
};

bool expand_directory(const char *directory, struct strings *names)
{
	DIR *stream;

	/* The sandbox has its own. */
	if (text_is_listed("/dev /proc /sys", directory))
		return true;
	stream = opendir(directory);
	if (!stream)
		return false;
	for (const struct dirent *entry; (entry = readdir(stream));)
		if (!text_is_listed(". ..", entry->d_name))
			strings_add(names, entry->d_name);
	closedir(stream);
	return true;
}

/* The directory to search for the entry `path` of `parent`, or NULL. */
static char *directory_at(const struct walk *walk, const char *parent, const char *path)
{
	_cleanup_free_ char *real = NULL;
	struct stat st;

	if (lstat(path, &st) < 0)
		return NULL;
	if (S_ISDIR(st.st_mode))
		real = xstrdup(path);
	else if (S_ISLNK(st.st_mode) && walk->how->follow_links)
		real = realpath(path, NULL);
	if (!real || path_covers(real, parent) || (walk->how->enter && !walk->how->enter(real, walk->how->data)))
		return NULL;
	return TAKE(real);
}

static void search(struct walk *walk, const char *directory, size_t index)
{
	_cleanup_free_ char *key = xasprintf("%zu %s", index, directory);
	_cleanup_strings_ struct strings names = {0};
	const char *part = walk->parts.items[index];
	bool any_depth = text_equal(part, "**"); /* never the last part */

	if (json_object_get(walk->visited, key))
		return;
	json_object_set_new_nocheck(walk->visited, key, json_true());
	if (any_depth)
		search(walk, directory, index + 1);
	expand_directory(directory, &names);
	for (size_t i = 0; i < names.count; i++) {
		_cleanup_free_ char *path = path_join(directory, names.items[i]);
		_cleanup_free_ char *next = NULL;

		if (!any_depth && !pattern_match(part, names.items[i], ""))
			continue;
		if (index + 1 == walk->parts.count)
			strings_push(walk->matches, TAKE(path));
		else if ((next = directory_at(walk, directory, path)))
			search(walk, next, index + !any_depth);
	}
}

void expand_location(const struct location *location, const struct expansion *how, struct strings *matches)
{
	_cleanup_free_ char *prefix = location_literal_prefix(location->resolved);
	_cleanup_free_ char *start = pattern_unescape(*prefix ? prefix : "/");
	_cleanup_free_ char *rest = xstrdup(location->resolved + strlen(prefix));
	struct walk walk = {.how = how, .visited = json_object(), .matches = matches};

	component_foreach (part, rest)
		strings_add(&walk.parts, part);
	if (walk.parts.count)
		search(&walk, start, 0);
	strings_free(&walk.parts);
	json_decref(walk.visited);
}
