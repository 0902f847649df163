#include "diagnose/secrets.h"

#include <fnmatch.h>
#include <fts.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/path.h"

#define SEARCH_DEPTH 5
#define SEARCH_ENTRIES 20000

static const char *const embedded[] = {
#include "secrets.inc"
};

static const json_t *secrets_list(const char *key)
{
	static json_t *lists;

	if (!lists && !(lists = json_loads(embedded[0], 0, NULL)))
		alloc_fail();
	return json_object_get(lists, key);
}

static bool any_matches(const char *key, bool (*matches)(const char *entry, const char *path), const char *path)
{
	const json_t *entry;
	size_t i;

	json_array_foreach (secrets_list(key), i, entry)
		if (matches(json_string_value(entry), path))
			return true;
	return false;
}

static bool is_on_the_way(const char *name, const char *path)
{
	size_t length = strlen(name);

	for (const char *at = path; (at = strstr(at, name)); at++)
		if (at > path && at[-1] == '/' && (!at[length] || at[length] == '/'))
			return true;
	return false;
}

static bool matches_last_name(const char *pattern, const char *path)
{
	return fnmatch(pattern, path_name(path), 0) == 0;
}

bool secret_is(const char *path)
{
	return any_matches("in_system", path_covers, path) || any_matches("in_home", is_on_the_way, path) ||
	       any_matches("anywhere", is_on_the_way, path);
}

void secrets_known_paths(const char *home, struct strings *out)
{
	const json_t *entry;
	size_t i;

	json_array_foreach (home ? secrets_list("in_home") : NULL, i, entry)
		strings_push(out, path_join(home, json_string_value(entry)));
	json_array_foreach (secrets_list("in_system"), i, entry)
		strings_add(out, json_string_value(entry));
}

bool secret_is_suspected(const char *path)
{
	return any_matches("suspect_names", matches_last_name, path);
}

bool secret_is_session_store(const char *path)
{
	return any_matches("session_stores", matches_last_name, path);
}

void secrets_search(const char *root, struct strings *out)
{
	_cleanup_free_ char *copy = xstrdup(root);
	FTS *tree = fts_open((char *[]){copy, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	FTSENT *entry;

	for (int seen = 0; tree && seen < SEARCH_ENTRIES && (entry = fts_read(tree)); seen++) {
		bool found = secret_is(entry->fts_path) || secret_is_session_store(entry->fts_path);

		if (found && entry->fts_info != FTS_DP && entry->fts_info != FTS_NS)
			strings_add(out, entry->fts_path);
		if (found || entry->fts_level == SEARCH_DEPTH)
			fts_set(tree, entry, FTS_SKIP);
	}
	if (tree)
		fts_close(tree);
}
