#include "import/spot.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/roots.h"

struct spot spot_from_pattern(const char *pattern)
{
	_cleanup_free_ char *fixed = xstrdup(pattern);
	_cleanup_free_ char *spelled = NULL;
	_cleanup_free_ char *resolved = NULL;
	_cleanup_free_ char *escaped = NULL;
	const char *rest;

	while (pattern_has_wildcard(fixed))
		*strrchr(fixed, '/') = '\0';
	rest = pattern + strlen(fixed);
	spelled = pattern_unescape(fixed);
	resolved = root_resolve(spelled);
	escaped = pattern_escape(resolved);
	return (struct spot){xstrdup(pattern), path_join(escaped, rest), *rest ? NULL : TAKE(resolved)};
}

struct spot spot_from_path(const char *directory, const char *name)
{
	_cleanup_free_ char *path = path_join(directory, name);
	_cleanup_free_ char *pattern = pattern_escape(path);

	return spot_from_pattern(pattern);
}

void spot_clear(struct spot *spot)
{
	free(spot->pattern);
	free(spot->real);
	free(spot->path);
	*spot = (struct spot){0};
}

/* `reached[i]` says whether the first i parts can match the names so far. Returns whether any can. */
static bool advance(const struct strings *parts, bool *reached, const char *name)
{
	bool alive = false;

	for (size_t i = parts->count + 1; name && i-- > 0;)
		reached[i] = (reached[i] && i < parts->count && text_equal(parts->items[i], "**")) ||
			     (i && reached[i - 1] && pattern_match(parts->items[i - 1], name, ""));
	for (size_t i = 0; i < parts->count; i++) {
		reached[i + 1] = reached[i + 1] || (reached[i] && text_equal(parts->items[i], "**"));
		alive = alive || reached[i];
	}
	return alive;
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
	advance(&parts, reached, NULL);
	component_foreach (name, path_copy) {
		bool alive = advance(&parts, reached, name);

		if (reached[parts.count])
			return RELATION_COVERS;
		if (!alive)
			return RELATION_APART;
	}
	return RELATION_BENEATH;
}

enum relation spot_relation(const struct spot *spot, const char *path)
{
	if (!spot->path)
		return pattern_relation(spot->real, path);
	if (path_covers(spot->path, path))
		return RELATION_COVERS;
	return path_covers(path, spot->path) ? RELATION_BENEATH : RELATION_APART;
}
