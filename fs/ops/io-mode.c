#include "ops/io-mode.h"

#include <string.h>

#include "cache/prefetch.h"
#include "channel/channel.h"
#include "channel/negotiate.h"
#include "nodes/descriptors.h"
#include "ops/locks.h"
#include "record/reads.h"

#define SMALL_FILE_LIMIT (64 << 10)

static bool is_only_handle(const struct view *view, const struct node *node, int handle)
{
	descriptor_foreach (fd, view, node)
		if (fd != handle && view->shared->descriptors[fd].kind == DESCRIPTOR_HANDLE)
			return false;
	return true;
}

/* Whether the view's cache holds nothing but the host's bytes, and an event will say when those change. */
static bool is_small_and_unchanged(const struct target *target, const struct host_stat *stat, int flags)
{
	const struct node *node = target->node, *parent = node_parent(&target->view->nodes, node);

	if (need_for_open(flags) == NEED_WRITE || stat->st.st_size > SMALL_FILE_LIMIT)
		return false;
	if (node->linked || stat->mount_root || !parent->watches_content || locks_db_part(target) != DB_PART_NONE)
		return false;
	return node->stat_hash == host_stat_hash(stat) && !host_stat_is_racy(stat);
}

/*
 * For a node that has no cached pages and no other open file. Returns whether it is to be read from the cache.
 *
 * Passthrough costs a small file more than it saves: the kernel forgets the atime at each read, so the next stat() is
 * a GETATTR. But only text does without. A database's reader relies on seeing a writer's pages at once, and may map
 * them.
 */
static bool fill_cache(struct target *target, int fd, const struct host_stat *stat)
{
	char content[SMALL_FILE_LIMIT];
	struct node *node = target->node;
	size_t length = node->was_binary ? 0 : prefetch_read(fd, stat, content, sizeof(content));

	if (target->view->shared->passthrough && memchr(content, 0, length))
		node->was_binary = true;
	if (!length || node->was_binary)
		return false;
	node->opened_cached = true;
	shared_barrier();
	prefetch_store_now(target->view, node, content, length);
	return true;
}

static void choose_anew(struct target *target, int fd, const struct host_stat *stat, int flags, bool awaits_read)
{
	struct node *node = target->node;

	node->cached_by_choice = awaits_read || (is_small_and_unchanged(target, stat, flags) &&
						 (node->opened_cached || fill_cache(target, fd, stat)));
	/* An open with passthrough drops the cached pages. */
	node->opened_cached = node->cached_by_choice || !target->view->shared->passthrough;
	shared_barrier();
	if (!node->opened_cached)
		node->backing_id = backing_open(target->view, fd);
}

void io_mode_choose(struct target *target, int fd, const struct host_stat *stat, struct fuse_file_info *file)
{
	/* Two opens of one file must not choose differently. */
	WITH_PATIENCE(PATIENCE_ENDLESS);
	struct view *view = target->view;
	struct node *node = target->node;
	enum db_part part = locks_db_part(target);
	bool awaits_read = record_awaits_read(view, node, &target->decision, stat, file->flags);

	/* A stale request may have lost its grant while it waited, and passthrough cannot be taken back. */
	if (!node->backing_id && !task_self.stale &&
	    (!node->opened_cached || (node->cached_by_choice && is_only_handle(view, node, fd))))
		choose_anew(target, fd, stat, file->flags, awaits_read);
	channel_reply_with_passthrough(view, node->backing_id);
	if (node->backing_id)
		return;
	node->opened_cached = true;
	/* The host writes these between the session's transactions. -shm has to be mapped, so it is only read anew. */
	file->direct_io = part != DB_PART_NONE && part != DB_PART_SHM;
	file->keep_cache = part == DB_PART_NONE && stat->st.st_nlink == 1 && !node->linked && !awaits_read;
	view->shared->descriptors[fd].is_sqlite_shm = part == DB_PART_SHM;
}

void io_mode_release(struct view *view, struct node *node)
{
	int32_t backing_id = node->backing_id;

	if (!backing_id || descriptor_find(view, node, DESCRIPTOR_HANDLE) >= 0)
		return;
	node->backing_id = 0;
	shared_barrier();
	backing_close(view, backing_id);
}
