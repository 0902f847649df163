#include "ops/io-mode.h"

#include <string.h>

#include "channel/channel.h"
#include "channel/negotiate.h"
#include "nodes/descriptors.h"
#include "ops/locks.h"

#define SMALL_FILE_LIMIT (64 << 10)
#define TEXT_SAMPLE_SIZE 512

static bool is_only_handle(const struct view *view, const struct node *node, int handle)
{
	descriptor_foreach (fd, view, node)
		if (fd != handle && view->shared->descriptors[fd].kind == DESCRIPTOR_HANDLE)
			return false;
	return true;
}

static bool starts_as_text(int fd)
{
	char sample[TEXT_SAMPLE_SIZE];
	ssize_t got = pread(fd, sample, sizeof(sample), 0);

	return got > 0 && !memchr(sample, 0, (size_t)got);
}

/*
 * A read with passthrough makes the kernel forget the file's atime, so the next stat() is a GETATTR. For a small file
 * that costs more than the read. A file that is read only once is still better off, as it needs no READ.
 *
 * The file must be unchanged, so that an open sees the host's last write as it does with passthrough. And it must be
 * text: a database's reader relies on seeing a writer's pages at once, and may map them.
 */
static bool is_better_cached(const struct target *target, int fd, const struct host_stat *stat, int flags)
{
	const struct node *node = target->node, *parent = node_parent(&target->view->nodes, node);

	if (!node->opened_before || need_for_open(flags) == NEED_WRITE || stat->st.st_size > SMALL_FILE_LIMIT)
		return false;
	if (node->linked || stat->mount_root || !parent->watches_content || locks_db_part(target) != DB_PART_NONE)
		return false;
	if (node->stat_hash != host_stat_hash(stat) || host_stat_is_racy(stat))
		return false;
	return node->cached_by_choice || starts_as_text(fd);
}

static void choose_anew(struct target *target, int fd, const struct host_stat *stat, int flags)
{
	struct node *node = target->node;

	node->cached_by_choice = is_better_cached(target, fd, stat, flags);
	node->opened_before = true;
	/* An open with passthrough drops the cached pages. */
	node->opened_cached = node->cached_by_choice;
	shared_barrier();
	if (!node->cached_by_choice)
		node->backing_id = backing_open(target->view, fd);
}

void io_mode_choose(struct target *target, int fd, const struct host_stat *stat, struct fuse_file_info *file)
{
	/* Two opens of one file must not choose differently. */
	WITH_PATIENCE(PATIENCE_ENDLESS);
	struct view *view = target->view;
	struct node *node = target->node;
	enum db_part part = locks_db_part(target);

	/* A stale request may have lost its grant while it waited, and passthrough cannot be taken back. */
	if (view->shared->passthrough && !node->backing_id && !task_self.stale &&
	    (!node->opened_cached || (node->cached_by_choice && is_only_handle(view, node, fd))))
		choose_anew(target, fd, stat, file->flags);
	channel_reply_with_passthrough(view, node->backing_id);
	if (node->backing_id)
		return;
	node->opened_cached = true;
	/* The host writes these between the session's transactions. -shm has to be mapped, so it is only read anew. */
	file->direct_io = part != DB_PART_NONE && part != DB_PART_SHM;
	file->keep_cache = part == DB_PART_NONE && stat->st.st_nlink == 1 && !node->linked;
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
