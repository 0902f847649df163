#include "import/location.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/roots.h"

char *location_literal_prefix(const char *pattern)
{
	char *prefix = xstrdup(pattern);

	while (pattern_has_wildcard(prefix))
		*strrchr(prefix, '/') = '\0';
	return prefix;
}

struct location location_from_pattern(const char *pattern)
{
	_cleanup_free_ char *literal_prefix = location_literal_prefix(pattern);
	_cleanup_free_ char *unescaped = NULL;
	_cleanup_free_ char *real_prefix = NULL;
	_cleanup_free_ char *escaped = NULL;
	const char *rest = pattern + strlen(literal_prefix);

	unescaped = pattern_unescape(literal_prefix);
	real_prefix = root_resolve(unescaped);
	escaped = pattern_escape(real_prefix);
	return (struct location){xstrdup(pattern), path_join(escaped, rest), *rest ? NULL : TAKE(real_prefix)};
}

struct location location_from_path(const char *directory, const char *name)
{
	_cleanup_free_ char *path = path_join(directory, name);
	_cleanup_free_ char *pattern = pattern_escape(path);

	return location_from_pattern(pattern);
}

void location_clear(struct location *location)
{
	free(location->pattern);
	free(location->resolved);
	free(location->path);
	*location = (struct location){0};
}

/*
 * One step of an NFA: `reached[i]` says whether the first i parts of the pattern match the components so far. A NULL
 * `name` only lets `**` match nothing. Returns whether a longer path could still match.
 */
static bool match_component(const struct strings *parts, bool *reached, const char *name)
{
	bool may_match = false;

	for (size_t i = parts->count + 1; name && i-- > 0;)
		reached[i] = (reached[i] && i < parts->count && text_equal(parts->items[i], "**")) ||
			     (i && reached[i - 1] && pattern_match(parts->items[i - 1], name, ""));
	for (size_t i = 0; i < parts->count; i++) {
		reached[i + 1] = reached[i + 1] || (reached[i] && text_equal(parts->items[i], "**"));
		may_match = may_match || reached[i];
	}
	return may_match;
}

static enum relation pattern_relation(const char *pattern, const char *path)
{
	_cleanup_free_ char *pattern_copy = xstrdup(pattern);
	_cleanup_free_ char *path_copy = xstrdup(path);
	_cleanup_strings_ struct strings parts = {0};
	_cleanup_free_ bool *reached = NULL;

	component_foreach (part, pattern_copy)
		strings_add(&parts, part);
	reached = xcalloc(parts.count + 1, sizeof(*reached));
	reached[0] = true;
	match_component(&parts, reached, NULL);
	component_foreach (name, path_copy) {
		bool may_match = match_component(&parts, reached, name);

		if (reached[parts.count])
			return RELATION_COVERS;
		if (!may_match)
			return RELATION_DISJOINT;
	}
	return RELATION_BENEATH;
}

enum relation location_relation(const struct location *location, const char *path)
{
	if (!location->path)
		return pattern_relation(location->resolved, path);
	if (path_covers(location->path, path))
		return RELATION_COVERS;
	return path_covers(path, location->path) ? RELATION_BENEATH : RELATION_DISJOINT;
}
