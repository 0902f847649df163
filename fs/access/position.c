#include "access/position.h"

#include "access/tree.h"
#include "base/alloc.h"
#include "base/buffer.h"

const struct position *tree_root(const struct tree *tree)
{
	return &tree->root;
}

const struct position *position_parent(const struct position *position)
{
	return position ? position->parent : NULL;
}

const struct position *position_first_child(const struct position *position)
{
	return position ? position->names : NULL;
}

const struct position *position_next_sibling(const struct position *position)
{
	return position ? position->sibling : NULL;
}

const char *position_name(const struct position *position)
{
	return position ? position->name : NULL;
}

static void add_path(const struct position *position, struct buffer *path)
{
	if (!position->parent)
		return;
	add_path(position->parent, path);
	buffer_add_char(path, '/');
	buffer_add(path, position->name);
}

char *position_path(const struct position *position)
{
	struct buffer path = {0};

	add_path(position, &path);
	return path.length ? buffer_take(&path) : xstrdup("/");
}

bool position_is_beneath(const struct position *position, const struct position *ancestor)
{
	while ((position = position->parent))
		if (position == ancestor)
			return true;
	return false;
}

enum host_kind position_on_host(const struct position *position)
{
	const struct position *known = position;

	while (known->host == HOST_UNKNOWN && !known->reserved)
		known = known->parent;
	if (known->reserved || (known != position && known->host == HOST_INACCESSIBLE))
		return HOST_INACCESSIBLE;
	return known == position ? known->host : HOST_MISSING;
}

const struct rule *position_rule(const struct position *position, unsigned index)
{
	return index < position->rule_count ? position->rules[index] : NULL;
}

enum host_kind position_host_kind(const struct position *position)
{
	return position->host;
}

bool position_exists(const struct position *position)
{
	return position && position->host != HOST_UNKNOWN && position->host != HOST_MISSING;
}

const char *position_link_target(const struct position *position)
{
	return position ? position->link_target : NULL;
}

bool position_has_pattern_children(const struct position *position)
{
	return position && position->patterns;
}

bool position_is_link_to_grant(const struct position *position)
{
	return position && position->link_to_grant;
}

bool position_leads_to_grant(const struct position *position)
{
	return position && position->leads_to_grant;
}

bool position_leads_to_pattern_grant(const struct position *position)
{
	return position && position->leads_to_pattern_grant;
}

bool position_leads_to_private(const struct position *position)
{
	return position && position->leads_to_private;
}

bool position_leads_to_mount(const struct position *position)
{
	return position && position->leads_to_mount;
}

bool position_leads_to_within(const struct position *position)
{
	return position && position->leads_to_within;
}

bool position_children_probed(const struct position *position)
{
	return position && position->children_probed;
}

bool position_children_watched(const struct position *position)
{
	return position && position->children_watched;
}
