/* Directories: OPENDIR and READDIRPLUS. */
#include <dirent.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <string.h>

#include "base/alloc.h"
#include "cache/attributes.h"
#include "cache/lifetime.h"
#include "cache/listing.h"
#include "cache/notices.h"
#include "cache/watch.h"
#include "nodes/locate.h"
#include "ops/ops.h"
#include "ops/verified.h"

/* Readers skip an entry whose inode number is 0. */
#define UNKNOWN_INODE 0xffffffffU

struct reply {
	fuse_req_t req;
	char *data;
	size_t length, size;
};

static int list_target(fuse_req_t req, fuse_ino_t id, bool (*allowed)(const struct decision *), struct target *ret)
{
	int r = ops_target(req, id, "list", NEED_VISIBLE, ret);

	if (r == 0 && !allowed(&ret->decision))
		return ops_refuse(ret->view, "list", ret->node, NULL, -EACCES, decision_reason(&ret->decision),
				  ret->decision.rule);
	if (r == 0 && ret->decision.access == ACCESS_ANCESTOR)
		ret->node->synthetic = SYNTHETIC_DIRECTORY;
	return r;
}

static void op_opendir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
	const struct view *view = fuse_req_userdata(req);
	_cleanup_close_ int fd = -1;
	struct target target;
	/* ENOSYS stops FUSE_OPENDIR. Listings need no handle, so it stays only where we must check mode bits. */
	int r = view->kernel_checks_modes || view->host.user.uid == 0
			? -ENOSYS
			: list_target(req, id, decision_may_open_directory, &target);

	if (r == 0 && !target.node->synthetic)
		r = fd = ops_host_result(&target, "list", NULL,
					 locate_open(target.view, target.node, O_RDONLY | O_DIRECTORY));
	file->cache_readdir = file->keep_cache = 1;
	if (r < 0)
		ops_reply(req, r);
	else
		fuse_reply_open(req, file);
}

static bool fits(const struct reply *reply, const char *name)
{
	return fuse_add_direntry_plus(reply->req, NULL, 0, name, NULL, 0) <= reply->size - reply->length;
}

static void add(struct reply *reply, const char *name, const struct fuse_entry_param *entry, off_t offset)
{
	reply->length += fuse_add_direntry_plus(reply->req, reply->data + reply->length, reply->size - reply->length,
						name, entry, offset);
}

static int add_entry(struct reply *reply, struct target *directory, int dir_fd, const char *name,
		     const struct listed *listed)
{
	struct fuse_entry_param param = {.attr = {.st_ino = UNKNOWN_INODE, .st_mode = DTTOIF(listed->type)}};
	struct view *view = directory->view;
	struct decision decision;
	struct view_entry entry;

	locate_decide_child(view, directory->node, &directory->decision, name, &decision);
	if (decision_is_private(&decision) == directory->node->is_private)
		entry_probe(view->rules, &decision, dir_fd, name, &entry);
	else
		locate_probe(view, directory->node, name, &decision, &entry);
	if (!entry_is_listed(&entry))
		return 0;
	if (entry.error && entry.error != -EACCES)
		return entry.error;
	if (!entry.error)
		param.attr.st_mode = entry_type(&entry);
	if (!entry.error && !entry.synthetic)
		param.attr.st_ino = attributes_inode(view, &entry.stat);
	/* Without a node id the kernel takes the name alone, and looks it up when it is needed. */
	if (!entry.error && !decision_is_uncached(&decision) && nodes_fill(&view->nodes) < NODES_FILL_LIST_NAMES_ONLY) {
		if (entry.synthetic == SYNTHETIC_VERIFIED)
			verified_publish_listed(view, directory->node, dir_fd, name, &decision, &entry, &param);
		else
			attributes_publish(view, directory->node, name, &decision, &entry, &param);
	}
	add(reply, name, &param, listed->offset);
	return 0;
}

static int fill(struct reply *reply, struct target *directory, off_t offset)
{
	static const struct fuse_entry_param dot = {.attr = {.st_ino = UNKNOWN_INODE, .st_mode = S_IFDIR}};
	struct view *view = directory->view;
	bool is_info = rule_is(directory->decision.rule, RULE_INFO);
	bool watched = is_info ? view->rules->all_watched : watch_directory(view, directory->node, true);
	_cleanup_close_ int dir_fd = -1;
	struct listing *listing;
	int r = listing_get(view, directory->node, &directory->decision, offset == 0, &listing);

	if (r < 0)
		return ops_host_result(directory, "list", NULL, r);
	watched = watched && !listing->unwatched_inputs;
	for (off_t at = offset; at < LISTING_FIRST_OFFSET - 1; at++)
		add(reply, at ? ".." : ".", &dot, at + 1);
	for (size_t i = listing_seek(listing, offset); r == 0 && i < listing->count;) {
		const struct listed listed = listing->entries[i++];
		const uint64_t waits = task_self.waits;
		char name[NAME_MAX + 1] = "";

		strncat(name, listing->names.data + listed.name, NAME_MAX);
		if (!fits(reply, name))
			break;
		if (dir_fd == -1)
			dir_fd = is_info ? -EBADF : locate_directory(view, directory->node);
		r = add_entry(reply, directory, dir_fd, name, &listed);
		/* Another task may have dropped the listing. */
		if (r == 0 && task_self.waits != waits &&
		    (r = listing_get(view, directory->node, &directory->decision, false, &listing)) == 0)
			i = listing_seek(listing, listed.offset);
	}
	/* The kernel keeps a listing until the directory's mtime changes, and an unwatched change may leave that. */
	if (!watched)
		notice_post(view, directory->node, NOTICE_CONTENT);
	/* What is in the reply has been counted as looked up. The error comes again with the next request. */
	return reply->length ? 0 : r;
}

/* For a reply that the kernel did not get. */
static void forget_entries(struct view *view, const struct reply *reply)
{
	for (size_t at = 0; at < reply->length;) {
		const struct fuse_direntplus *entry = (const void *)(reply->data + at);
		struct node *node = node_get(&view->nodes, entry->entry_out.nodeid);

		if (node)
			node_forget(view, node, 1);
		at += FUSE_DIRENTPLUS_SIZE(entry);
	}
}

static void op_readdirplus(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
			   _unused_ struct fuse_file_info *file)
{
	_cleanup_free_ char *data = xrealloc(NULL, size, 1);
	struct reply reply = {.req = req, .data = data, .size = size};
	struct target target;
	int r = list_target(req, id, decision_is_listable, &target);

	if (r == 0)
		r = offset < 0 ? -EINVAL : fill(&reply, &target, offset);
	if (r < 0)
		ops_reply(req, r);
	else if (fuse_reply_buf(req, data, reply.length) == -ENOENT)
		forget_entries(target.view, &reply);
}

void ops_add_list(struct fuse_lowlevel_ops *ops)
{
	ops->opendir = op_opendir;
	ops->readdirplus = op_readdirplus;
}
