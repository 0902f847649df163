#include "ops/changes.h"

#include <fcntl.h>
#include <string.h>

#include "cache/attributes.h"
#include "cache/listing.h"
#include "cache/replaced.h"
#include "cache/suspects.h"
#include "cache/watch.h"
#include "channel/channel.h"
#include "nodes/descriptors.h"
#include "nodes/locate.h"
#include "ops/new-owner.h"
#include "rules/private-dirs.h"

struct record_name change_name(const struct change *change)
{
	return (struct record_name){change->parent.view, change->parent.node, change->dir_fd, change->name,
				    decision_is_private(&change->decision)};
}

int change_log_refusal(const struct change *change, int verdict)
{
	const struct rule *rule;
	enum reason reason;

	if (verdict == 0)
		return 0;
	reason = change_refusal_reason(&change->decision, &rule);
	return ops_refuse(change->parent.view, change->op, change->parent.node, change->name, verdict, reason, rule);
}

static int decide_name(fuse_req_t req, fuse_ino_t parent, const char *name, const char *op,
		       int (*decide)(const struct decision *), struct change *ret)
{
	int r = ops_target(req, parent, op, NEED_TRAVERSE, &ret->parent);

	ret->op = op;
	ret->name = name;
	if (r < 0)
		return r;
	if (strlen(name) > NAME_MAX)
		return -ENAMETOOLONG;
	locate_decide_child(ret->parent.view, ret->parent.node, &ret->parent.decision, name, &ret->decision);
	r = change_log_refusal(ret, decide(&ret->decision));
	if (r == 0)
		r = private_dirs_before_change(ret->parent.view->rules, &ret->parent.view->host, &ret->decision);
	if (r < 0)
		return r;
	watch_directory(ret->parent.view, ret->parent.node, true);
	watch_note_write(ret->parent.view);
	/* So that the change's own event does not have the name examined while this task is suspended. */
	node_find(&ret->parent.view->nodes, ret->parent.node, name);
	return 0;
}

static int keep_directory(struct change *change, int fd)
{
	change->dir_fd = fd;
	/* A link or a file has taken the place of a directory on the way. ESTALE has the kernel walk the path again. */
	if (fd == -ELOOP || fd == -ENOTDIR || fd == -EDEADLK)
		return change->parent.node->synthetic ? -EACCES : -ESTALE;
	return fd < 0 ? ops_host_result(&change->parent, change->op, change->name, fd) : 0;
}

int change_begin(fuse_req_t req, fuse_ino_t parent, const char *name, const char *op,
		 int (*decide)(const struct decision *), struct change *ret)
{
	int r = decide_name(req, parent, name, op, decide, ret);

	return r < 0 ? r : keep_directory(ret, locate_parent_of(ret->parent.view, ret->parent.node, &ret->decision));
}

static int make_directory(fuse_req_t req, struct record_name name)
{
	int64_t began = clock_wall();
	int r = record_before_create(name);

	if (r == 0)
		r = negative_errno(mkdirat(name.dir_fd, name.name, 0755));
	if (r == 0)
		new_owner_set_at(req, name.dir_fd, name.name, S_IFDIR, began);
	record_after(name, r == 0);
	return r == -EEXIST ? 0 : r;
}

static int make_missing_parents(fuse_req_t req, const struct change *change, struct node *directory)
{
	struct view *view = change->parent.view;
	struct node *parent = node_parent(&view->nodes, directory);
	int fd = locate_parent_of(view, directory, &change->decision);
	/* On the other side than its own, a directory is there only to hold such names. */
	bool may_make = directory->synthetic == SYNTHETIC_DIRECTORY ||
			directory->is_private != decision_is_private(&change->decision);
	_cleanup_close_ int parent_fd = -1;
	int r;

	if (fd != -ENOENT || !may_make || !directory->attached || !parent)
		return fd;
	parent_fd = make_missing_parents(req, change, parent);
	if (parent_fd < 0)
		return parent_fd;
	r = make_directory(req, (struct record_name){view, parent, parent_fd, node_name(&view->nodes, directory),
						     decision_is_private(&change->decision)});
	return r < 0 ? r : locate_parent_of(view, directory, &change->decision);
}

int change_begin_create(fuse_req_t req, fuse_ino_t parent, const char *name, const char *op,
			int (*decide)(const struct decision *), struct change *ret)
{
	int r = decide_name(req, parent, name, op, decide, ret);

	return r < 0 ? r : keep_directory(ret, make_missing_parents(req, ret, ret->parent.node));
}

void change_expect_event(const struct change *change)
{
	if (change->parent.node->is_private == decision_is_private(&change->decision))
		watch_expect(change->parent.node, 1);
}

int change_result(const struct change *change, int result)
{
	/* The event of a dead worker's change may have been read already. */
	if (result >= 0 && !channel_resumed(change->parent.view))
		change_expect_event(change);
	return ops_host_result(&change->parent, change->op, change->name, result);
}

int change_log_not_empty(const struct change *change, struct node *node, int result)
{
	struct view *view = change->parent.view;
	struct listing *listing;

	/* The session can read the log, so it gets neither the hidden name nor the rule, which may spell that name. */
	if (result == -ENOTEMPTY && node && S_ISDIR(node->type) &&
	    listing_get(view, node, &change->decision, true, &listing) == 0 && !listing->count)
		ops_refuse(view, change->op, change->parent.node, change->name, result, REASON_DENY_RULE, NULL);
	return result;
}

int change_publish(const struct change *change, struct fuse_entry_param *ret)
{
	struct view *view = change->parent.view;
	struct view_entry entry;

	entry_probe(view->rules, &change->decision, change->dir_fd, change->name, &entry);
	if (entry.error)
		return entry.error;
	return attributes_publish(view, change->parent.node, change->name, &change->decision, &entry, ret) ? 0
													   : -ENFILE;
}

void change_hold_directory(const struct change *change, struct node *node)
{
	struct view *view = change->parent.view;

	if (!node || !S_ISDIR(node->type))
		return;
	descriptors_close_all(view, node);
	descriptor_add(view, node, host_open(change->dir_fd, change->name, O_PATH | O_DIRECTORY),
		       &(struct descriptor){.kind = DESCRIPTOR_CACHE});
}

void change_clear(struct change *change)
{
	close_fd(&change->dir_fd);
}

int change_open_file(struct view *view, struct node *node, int flags, struct host_stat *ret_stat)
{
	int fd = node->removed ? locate_file(view, node, flags, ret_stat) : locate_at_path(view, node, flags, ret_stat);

	if (fd != -ESTALE)
		return fd;
	suspect_node(view, node, SUSPECT_ITSELF);
	/* It was at its path when this very call looked it up. A file that has a name elsewhere is still only read. */
	fd = replaced_is_held(view, node) ? locate_file(view, node, flags, ret_stat) : -ESTALE;
	if (fd >= 0 && flags != O_RDONLY && ret_stat->st.st_nlink) {
		close(fd);
		return -ESTALE;
	}
	return fd;
}
