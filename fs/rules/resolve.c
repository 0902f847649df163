#include "rules/resolve.h"

#include <fcntl.h>
#include <limits.h>

#include "access/tree.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

struct host_entry {
	enum host_kind kind;
	char *link_target;
	struct host_stat stat;
};

static void read_host_entry(const struct position *position, struct host_entry *ret)
{
	_cleanup_free_ char *path = position_path(position);
	int r;

	*ret = (struct host_entry){.kind = HOST_OTHER};
	r = host_stat_kind(AT_FDCWD, path, &ret->stat);
	if (r == -ENOENT || r == -ENOTDIR)
		ret->kind = HOST_MISSING;
	else if (r < 0)
		ret->kind = HOST_INACCESSIBLE;
	else if (r == 0 && S_ISDIR(ret->stat.st.st_mode))
		ret->kind = HOST_DIRECTORY;
	else if (r == 0 && S_ISLNK(ret->stat.st.st_mode) && (ret->link_target = file_read_link(AT_FDCWD, path)))
		ret->kind = HOST_LINK;
}

static void probe(struct rules *rules, struct position *position)
{
	struct position *parent = position->parent;
	struct host_entry seen;

	if (position->host != HOST_UNKNOWN || position->reserved || parent->host != HOST_DIRECTORY)
		return;
	if (!parent->children_probed) {
		/* Watch first: a change between the look and the watch would never be noticed. */
		parent->children_probed = true;
		parent->children_watched = rules->watch && rules->watch(rules->watch_data, parent);
		rules->all_watched = rules->all_watched && parent->children_watched;
	}
	read_host_entry(position, &seen);
	position->host = seen.kind;
	position->link_target = seen.link_target;
	position->inode = seen.stat.st.st_ino;
}

const struct live_file *rules_live_file_at(const struct rules *rules, const struct position *position)
{
	if (position == rules->manifest_position)
		return &rules->manifest;
	return position == rules->digests_position ? &rules->digests : NULL;
}

bool rules_stale_at(const struct rules *rules, const struct position *position)
{
	const struct live_file *file = rules_live_file_at(rules, position);
	struct host_entry seen;
	bool stale;

	if (position->host == HOST_UNKNOWN)
		return false;
	read_host_entry(position, &seen);
	stale = seen.kind != position->host || !text_equal(seen.link_target, position->link_target) ||
		(position->children_probed && seen.stat.st.st_ino != position->inode);
	if (file && seen.kind != HOST_LINK)
		stale = stale || file->racy ||
			(seen.stat.st.st_mode ? host_stat_hash(&seen.stat) : 0) != file->stat_hash;
	free(seen.link_target);
	return stale;
}

static bool stale_beneath(const struct rules *rules, const struct position *directory, bool unwatched)
{
	for (const struct position *child = directory->names; child; child = child->sibling) {
		if (!(unwatched && directory->children_watched) && rules_stale_at(rules, child))
			return true;
		if (child->children_probed && stale_beneath(rules, child, unwatched))
			return true;
	}
	return false;
}

bool rules_stale(const struct rules *rules, bool unwatched)
{
	return stale_beneath(rules, &rules->tree->root, unwatched);
}

static void pass_link(struct resolution *resolution, struct position *link, const char *rest)
{
	resolution->links = array_grow(resolution->links, resolution->link_count, sizeof(*resolution->links));
	resolution->links[resolution->link_count++] = (struct passed_link){link, xstrdup(rest)};
}

void resolve_path(struct rules *rules, const char *path, enum following following, struct resolution *ret)
{
	_cleanup_free_ char *copy = xstrdup(path);
	struct position *at = &rules->tree->root;
	char *rest = copy;

	*ret = (struct resolution){.rest = xstrdup("")};
	for (char *name, *spliced; (name = path_next(&rest));) {
		if (!strcmp(name, "."))
			continue;
		/* Guessing at the parent of something that is not there could land on a wider directory. */
		if ((!strcmp(name, "..") && at->host != HOST_DIRECTORY) || at->depth >= PATH_MAX / 2) {
			at = position_child(at, "..");
			ret->blocked = true;
			break;
		}
		if (!strcmp(name, "..")) {
			at = at->parent ? at->parent : at;
			continue;
		}
		at = position_child(at, name);
		probe(rules, at);
		if (at->host != HOST_LINK)
			continue;
		if (ret->link_count == LINK_LIMIT ||
		    (following == FOLLOW_TRUSTED && !link_is_trusted(rules->writable, at))) {
			ret->blocked = true;
			continue;
		}
		pass_link(ret, at, rest);
		spliced = path_join(at->link_target, rest);
		at = *at->link_target == '/' ? &rules->tree->root : at->parent;
		free(copy);
		rest = copy = spliced;
	}
	ret->position = at;
}

void resolve_pattern(struct rules *rules, const char *pattern, enum following following, struct resolution *ret)
{
	_cleanup_free_ char *copy = xstrdup(pattern);
	_cleanup_free_ char *prefix = NULL;
	_cleanup_free_ char *path = NULL;
	size_t length = strlen(pattern);

	component_foreach (component, copy) {
		if (pattern_has_wildcard(component)) {
			length = (size_t)(component - copy);
			break;
		}
	}
	prefix = xstrndup(pattern, length);
	path = pattern_unescape(prefix);
	resolve_path(rules, path, following, ret);
	free(ret->rest);
	ret->rest = xstrdup(pattern + length);
}

void resolution_clear(struct resolution *resolution)
{
	for (size_t i = 0; i < resolution->link_count; i++)
		free(resolution->links[i].rest);
	free(resolution->links);
	free(resolution->rest);
	*resolution = (struct resolution){0};
}
