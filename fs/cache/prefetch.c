#include "cache/prefetch.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "base/file.h"
#include "cache/approved.h"
#include "cache/notices.h"
#include "nodes/locate.h"

#define BATCH 64
/* How far to look past subdirectories and links for the neighbouring file. */
#define GAP_LIMIT 16
/*
 * Before Linux 6.11, FUSE_NOTIFY_STORE may leave old kernel memory in the rest of a page, where mmap() shows it
 * (CVE-2024-44947). A backport of the fix cannot be detected, and this version of FUSE is the first that implies it.
 */
#define SAFE_STORE_MINOR 41

struct prefetch {
	uint64_t next;   /* the file that a reader who follows the listing asks for next */
	unsigned length; /* how many files have been read in that order */
};

void prefetch_attach(struct view *view)
{
	view->prefetch = xcalloc(1, sizeof(*view->prefetch));
}

void prefetch_detach(struct view *view)
{
	free(TAKE(view->prefetch));
}

/* A listing adds its children at the head, so the previous sibling is the next one listed. */
static struct node *neighbour(const struct view *view, const struct node *node, bool later)
{
	for (unsigned gap = 0; gap < GAP_LIMIT; gap++) {
		struct node *next = node_at(&view->nodes, later ? node->previous_sibling : node->next_sibling);

		if (!next || (S_ISREG(next->type) && next->attached))
			return next;
		node = next;
	}
	return NULL;
}

size_t prefetch_read(int fd, const struct host_stat *stat, char *buffer, size_t size)
{
	ssize_t got;

	if (!stat->st.st_size || stat->st.st_size > (off_t)size)
		return 0;
	/* RWF_NOWAIT: a guess is not worth waiting for a disk. tmpfs answers that flag with EOPNOTSUPP. */
	got = preadv2(fd, &(struct iovec){buffer, size}, 1, 0, RWF_NOWAIT);
	if (got < 0 && errno == EOPNOTSUPP)
		got = pread(fd, buffer, size, 0);
	return got == stat->st.st_size ? (size_t)got : 0;
}

void prefetch_store_now(const struct view *view, const struct node *node, char *content, size_t length)
{
	struct {
		struct fuse_out_header header;
		struct fuse_notify_store_out body;
	} message = {{(uint32_t)(sizeof(message) + length), FUSE_NOTIFY_STORE},
		     {node_id(&view->nodes, node), .size = (uint32_t)length}};
	struct iovec parts[] = {{&message, sizeof(message)}, {content, length}};

	/* What is not stored is asked for. */
	if (shared_fuse_minor(view->shared) < SAFE_STORE_MINOR ||
	    writev(view->shared->fuse_fd, parts, COUNT_OF(parts)) < 0)
		return;
}

/* Returns how many bytes of the node's file are in `buffer`: all of them, or 0. */
static size_t load_from_host(const struct view *view, int dir_fd, const struct node *node, char *buffer)
{
	_cleanup_close_ int fd = host_open(dir_fd, node_name(&view->nodes, node), O_RDONLY | O_NONBLOCK | O_NOCTTY);
	struct host_stat stat;

	/* With another link, or mounted, it could change without an event. */
	if (fd < 0 || host_stat(fd, "", &stat) < 0 || !node_has_identity(node, &stat) || stat.st.st_nlink != 1 ||
	    stat.mount_root)
		return 0;
	return node->stat_hash == host_stat_hash(&stat) ? prefetch_read(fd, &stat, buffer, PREFETCH_SIZE) : 0;
}

static size_t load(struct view *view, int dir_fd, const struct node *node, const struct decision *decision,
		   char *buffer)
{
	if (node_is_outdated(node, decision))
		return 0;
	if (node->synthetic == SYNTHETIC_VERIFIED)
		return approved_copy(view, decision->approved, buffer, PREFETCH_SIZE);
	return node->synthetic ? 0 : load_from_host(view, dir_fd, node, buffer);
}

static bool push(struct view *view, struct notice *batch, size_t *count)
{
	bool pushed = !*count || write(view->shared->notice_fds[1], batch, *count * sizeof(*batch)) > 0;

	/* The keeper frees only the buffers that it hears of. */
	if (!pushed)
		view->shared->prefetched -= *count;
	*count = 0;
	return pushed;
}

/* Returns the first file that it did not come to. */
static struct node *prefetch_from(struct view *view, struct node *directory, struct node *node)
{
	_cleanup_close_ int dir_fd = locate_directory(view, directory);
	struct notice batch[PIPE_BUF / sizeof(struct notice)];
	struct shared *shared = view->shared;
	struct decision parent, decision;
	size_t count = 0;

	locate_decide(view, directory, &parent);
	for (unsigned i = 0; node && dir_fd >= 0 && i < BATCH; i++, node = neighbour(view, node, true)) {
		uint64_t slot = shared->prefetched;
		size_t length;

		decide_child(view->rules->tree, &parent, node_name(&view->nodes, node), &decision);
		if (slot - shared->prefetch_stored >= PREFETCH_SLOTS)
			break;
		if (node->prefetched)
			continue;
		node->prefetched = true;
		if (!decision_may_prefetch(&decision) || node->notices || node->suspicion)
			continue;
		length = load(view, dir_fd, node, &decision, shared->prefetch[slot % PREFETCH_SLOTS]);
		if (!length)
			continue;
		node->opened_cached = true;
		batch[count++] = (struct notice){node_id(&view->nodes, node), .what = NOTICE_STORE,
						 .length = (uint32_t)length, .slot = slot};
		shared->prefetched++;
		if (count == COUNT_OF(batch) && !push(view, batch, &count))
			break;
	}
	push(view, batch, &count);
	return node;
}

void prefetch_after(struct view *view, struct node *node, enum access access)
{
	/* It fills the shared buffers in order, from directories that are watched and so local. */
	WITH_PATIENCE(PATIENCE_ENDLESS);
	struct node *directory = node_parent(&view->nodes, node), *next = neighbour(view, node, true);
	const struct node *earlier = neighbour(view, node, false);
	/* After the end of one directory, the first file of another goes on with the same walk. */
	bool in_order = view->prefetch->next ? view->prefetch->next == node_id(&view->nodes, node)
					     : view->prefetch->length && !earlier;

	if (shared_fuse_minor(view->shared) < SAFE_STORE_MINOR)
		return;
	/* The reader has overtaken the keeper, or has come to a file that was passed over. */
	if (node->prefetched)
		return;
	node->prefetched = true;
	view->prefetch->length = in_order ? view->prefetch->length + 1 : 0;
	if (view->prefetch->length >= 2 && access == ACCESS_READ && directory && directory->watches_content)
		next = prefetch_from(view, directory, next);
	view->prefetch->next = next ? node_id(&view->nodes, next) : 0;
}

void prefetch_release_memory(struct view *view)
{
	if (view->shared->prefetched == view->shared->prefetch_stored)
		shared_release(view->shared->prefetch, sizeof(view->shared->prefetch));
}
