#include "nodes/locate.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "nodes/descriptors.h"
#include "rules/private-dirs.h"

#define SHORTCUT_LIFE (10 * MILLISECOND)

/* A directory of the root that is a mount point, as /home often is. Crossing into one takes four system calls. */
struct shortcut {
	char name[NAME_MAX + 1];
	int fd;        /* negative if that name is no mount point */
	int64_t until; /* or 0 if there is none */
};

/* Buffers that are used again, so that a request allocates nothing. */
struct locator {
	struct buffer path;
	struct node **ancestors;
	size_t capacity;
	/* Requests come in runs for one directory, so the decision on the last one is kept. */
	uint64_t directory_id; /* or 0 */
	struct decision directory;
	struct shortcut shortcut;
};

void locate_attach(struct view *view)
{
	view->locator = xcalloc(1, sizeof(*view->locator));
}

void locate_detach(struct view *view)
{
	if (view->locator->shortcut.until)
		close_fd(&view->locator->shortcut.fd);
	buffer_free(&view->locator->path);
	free(view->locator->ancestors);
	free(TAKE(view->locator));
}

/* Lists the node and its ancestors, without the root. A session can nest too deep for recursion. */
static size_t collect_ancestors(struct view *view, const struct node *node)
{
	size_t count = 0;

	task_use(node_id(&view->nodes, node), USE_PATH);
	for (struct node *at = node_at(&view->nodes, node_index(&view->nodes, node)); at->place;
	     at = node_parent(&view->nodes, at)) {
		if (count == view->locator->capacity) {
			view->locator->capacity = count * 2 + 32;
			view->locator->ancestors =
				xrealloc(view->locator->ancestors, view->locator->capacity, sizeof(struct node *));
		}
		view->locator->ancestors[count++] = at;
	}
	return count;
}

/* Returns whether the path still leads to the node. */
static bool build_path(struct view *view, const struct node *node, const char *name)
{
	bool attached = true;

	buffer_truncate(&view->locator->path, 0);
	for (size_t i = collect_ancestors(view, node); i; i--) {
		attached = attached && view->locator->ancestors[i - 1]->attached;
		buffer_add_char(&view->locator->path, '/');
		buffer_add(&view->locator->path, node_name(&view->nodes, view->locator->ancestors[i - 1]));
	}
	if (name || !view->locator->path.length)
		buffer_add_char(&view->locator->path, '/');
	if (name)
		buffer_add(&view->locator->path, name);
	return attached;
}

const char *locate_path(struct view *view, const struct node *node, const char *name)
{
	build_path(view, node, name);
	return view->locator->path.data;
}

void locate_end_shortcut(struct view *view)
{
	if (view->locator->shortcut.until)
		view->locator->shortcut.until = clock_now();
}

int64_t locate_close_shortcut(struct view *view)
{
	struct shortcut *shortcut = &view->locator->shortcut;

	/* A suspended task may be using it. */
	if (tasks_suspended)
		return 0;
	if (shortcut->until && shortcut->until <= clock_now()) {
		shortcut->until = 0;
		close_fd(&shortcut->fd);
	}
	return shortcut->until;
}

static void open_shortcut(struct view *view, const char *name, size_t length)
{
	struct shortcut made = {.until = clock_now() + SHORTCUT_LIFE};
	struct host_stat stat;

	memcpy(made.name, name, length);
	made.fd = host_open(view->host.root_fd, made.name, O_PATH | O_DIRECTORY);
	if (made.fd < 0 || host_stat_kind(made.fd, "", &stat) < 0 || !stat.mount_root || task_self.waits)
		close_fd(&made.fd);
	if (!view->locator->shortcut.until)
		view->locator->shortcut = made;
}

int locate_open_on(struct view *view, const struct node *node, bool is_private, int flags)
{
	const struct shortcut *shortcut = &view->locator->shortcut;
	const char *path, *rest;

	if (!build_path(view, node, NULL))
		return -ENOENT;
	path = view->locator->path.data;
	rest = is_private ? NULL : strchr(path + 1, '/');
	if (rest && !shortcut->until) {
		open_shortcut(view, path + 1, (size_t)(rest - path - 1));
		return locate_open_on(view, node, is_private, flags);
	}
	if (rest && shortcut->fd >= 0 && text_after(path + 1, shortcut->name) == rest && clock_now() < shortcut->until)
		return host_open(shortcut->fd, rest + 1, flags);
	return host_open_path(&view->host, is_private, path, flags);
}

int locate_open(struct view *view, const struct node *node, int flags)
{
	return locate_open_on(view, node, node->is_private, flags);
}

int locate_parent_of(struct view *view, const struct node *parent, const struct decision *child)
{
	return locate_open_on(view, parent, decision_is_private(child), O_PATH | O_DIRECTORY);
}

void locate_decide_child(struct view *view, const struct node *parent, const struct decision *decision,
			 const char *name, struct decision *ret)
{
	decide_child(view->rules->tree, decision, name, ret);
	if (decision_is_incomplete(ret))
		probe_decision(view->rules, &view->host, locate_path(view, parent, name), ret);
}

/* Returns whether the decision follows from the rules and the path alone. */
static bool decide_from_root(struct view *view, const struct node *node, struct decision *ret)
{
	bool from_rules_alone = true;

	decide_root(view->rules->tree, ret);
	for (size_t i = collect_ancestors(view, node); i; i--) {
		struct node *at = view->locator->ancestors[i - 1];

		decide_child(view->rules->tree, ret, node_name(&view->nodes, at), ret);
		if (decision_is_incomplete(ret)) {
			probe_decision(view->rules, &view->host, locate_path(view, at, NULL), ret);
			collect_ancestors(view, node);
			from_rules_alone = false;
		}
		at->is_private = decision_is_private(ret);
	}
	return from_rules_alone;
}

void locate_decide(struct view *view, const struct node *node, struct decision *ret)
{
	const struct node *directory = S_ISDIR(node->type) ? node : node_parent(&view->nodes, node);
	uint64_t id = node_id(&view->nodes, directory);
	struct locator *locator = view->locator;

	task_use(node_id(&view->nodes, node), USE_PATH);
	if (locator->directory_id != id)
		locator->directory_id = decide_from_root(view, directory, &locator->directory) ? id : 0;
	if (directory == node) {
		*ret = locator->directory;
		return;
	}
	locate_decide_child(view, directory, &locator->directory, node_name(&view->nodes, node), ret);
	node_at(&view->nodes, node_index(&view->nodes, node))->is_private = decision_is_private(ret);
}

void locate_forget_decisions(struct view *view)
{
	view->locator->directory_id = 0;
}

int locate_directory(struct view *view, const struct node *node)
{
	return locate_open(view, node, O_PATH | O_DIRECTORY);
}

/* O_NONBLOCK: a FIFO swapped in, or a lease on the file, must not hang the server. */
static int nonblocking(int flags)
{
	return flags & O_PATH ? flags : flags | O_NONBLOCK | O_NOCTTY;
}

int locate_at_path(struct view *view, const struct node *node, int flags, struct host_stat *ret_stat)
{
	_cleanup_close_ int fd =
		locate_open(view, node, nonblocking(flags) | (S_ISDIR(node->type) ? O_DIRECTORY : O_NOFOLLOW));
	int r = fd < 0 ? fd : host_stat(fd, "", ret_stat);

	if (r == 0 && (S_ISDIR(node->type) || node_has_identity(node, ret_stat)))
		return take_fd(&fd);
	return r == 0 || r == -ENOENT || r == -ENOTDIR || r == -ELOOP || r == -ENXIO || r == -EISDIR || r == -EDEADLK
		       ? -ESTALE
		       : r;
}

int locate_file(struct view *view, struct node *node, int flags, struct host_stat *ret_stat)
{
	_cleanup_close_ int fd = locate_at_path(view, node, flags, ret_stat);
	int held = fd == -ESTALE && (!S_ISDIR(node->type) || node->removed) ? descriptor_any(view, node) : -1, r;

	if (held < 0)
		return take_fd(&fd);
	fd = negative_errno(open(file_fd_path(held).text, nonblocking(flags) | O_CLOEXEC));
	r = fd < 0 ? fd : host_stat(fd, "", ret_stat);
	return r < 0 ? r : take_fd(&fd);
}

/* If the node at this name moves or goes while the host is being asked, the answer may be from before that. */
static const struct node *use_path_of(struct view *view, const struct node *parent, const char *name)
{
	const struct node *node = node_find(&view->nodes, parent, name);

	if (node)
		task_use(node_id(&view->nodes, node), USE_PATH);
	return node;
}

void locate_probe(struct view *view, const struct node *parent, const char *name, const struct decision *decision,
		  struct view_entry *ret)
{
	_unused_ const struct node *known = use_path_of(view, parent, name);
	_cleanup_close_ int dir_fd = -EBADF;
	bool committed = task_self.committed;

	private_dirs_before_lookup(view->rules, &view->host, decision);
	/* Making that directory is no effect of the request's own. */
	task_self.committed = committed;
	if (decision_needs_host(decision))
		dir_fd = locate_parent_of(view, parent, decision);
	entry_probe(view->rules, decision, dir_fd, name, ret);
}

int locate_reading_fd(struct view *view, struct node *node)
{
	int fd = descriptor_find(view, node, node->synthetic ? DESCRIPTOR_SNAPSHOT : DESCRIPTOR_CACHE);
	struct host_stat stat;

	if (fd >= 0) {
		view->shared->descriptors[fd].used = true;
		return fd;
	}
	if (node->synthetic)
		return -ESTALE;
	return descriptor_add(view, node, locate_file(view, node, O_RDONLY, &stat),
			      &(struct descriptor){.kind = DESCRIPTOR_CACHE});
}
