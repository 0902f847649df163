#include "cache/replaced.h"

#include <fcntl.h>

#include "base/text.h"
#include "nodes/descriptors.h"
#include "nodes/locate.h"

#define REMEMBERED_FOR SECOND

static uint64_t key_of(const struct view *view, const struct node *parent, const char *name)
{
	return text_hash(node_id(&view->nodes, parent), name);
}

void replaced_note(struct view *view, const struct node *node)
{
	uint64_t key;

	if (!node->attached || node->synthetic || !(S_ISREG(node->type) || S_ISLNK(node->type)))
		return;
	key = key_of(view, node_parent(&view->nodes, node), node_name(&view->nodes, node));
	view->replaced[key % COUNT_OF(view->replaced)] = (struct replaced_name){key, clock_now()};
}

static bool is_recent(const struct view *view, const struct node *parent, const char *name)
{
	uint64_t key = key_of(view, parent, name);
	const struct replaced_name *known = &view->replaced[key % COUNT_OF(view->replaced)];

	return known->key == key && clock_now() - known->time < REMEMBERED_FOR;
}

bool replaced_may_cache(struct view *view, struct node *node)
{
	int fd = descriptor_find(view, node, DESCRIPTOR_CACHE);

	if (!S_ISDIR(node->type) && is_recent(view, node_parent(&view->nodes, node), node_name(&view->nodes, node)))
		return false;
	if (fd >= 0)
		view->shared->descriptors[fd].held_by_lookup = false;
	return true;
}

int replaced_open(struct view *view, const struct node *parent, const char *name, const struct decision *decision,
		  struct view_entry *entry)
{
	const struct node *known = node_find(&view->nodes, parent, name);
	mode_t type = entry_type(entry);
	_cleanup_close_ int dir_fd = -1;
	_cleanup_close_ int fd = -1;
	struct host_stat stat;

	if (entry->synthetic || !decision_may_read(decision) || !(S_ISREG(type) || S_ISLNK(type)))
		return -1;
	if (known && !node_has_identity(known, &entry->stat))
		replaced_note(view, known);
	if (!is_recent(view, parent, name))
		return -1;
	dir_fd = locate_parent_of(view, parent, decision);
	/* O_NONBLOCK: a FIFO swapped in must not hang the server. */
	if (dir_fd >= 0)
		fd = host_open(dir_fd, name, O_NOFOLLOW | (S_ISLNK(type) ? O_PATH : O_RDONLY | O_NONBLOCK | O_NOCTTY));
	if (fd < 0 || host_stat(fd, "", &stat) < 0 || (stat.st.st_mode & S_IFMT) != type)
		return -1;
	entry->stat = stat;
	return take_fd(&fd);
}

void replaced_hold(struct view *view, struct node *node, int fd)
{
	int held = descriptor_find(view, node, DESCRIPTOR_CACHE);

	if (held >= 0)
		descriptor_close(view, held);
	descriptor_add(view, node, fd, &(struct descriptor){.kind = DESCRIPTOR_CACHE, .held_by_lookup = true});
}

bool replaced_is_held(const struct view *view, const struct node *node)
{
	int fd = descriptor_find(view, node, DESCRIPTOR_CACHE);

	return fd >= 0 && view->shared->descriptors[fd].held_by_lookup;
}
