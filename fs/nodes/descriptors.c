#include "nodes/descriptors.h"

#include "base/alloc.h"

#include <fcntl.h>
#include <sys/resource.h>

/* For the server's own use: sockets, SQLite, and what one request opens on the way. */
#define RESERVE 96
#define CACHE_LIMIT 256
/* Of the calls to close() that may wait for one device. */
#define CLOSE_LIMIT 4
#define OLD_SNAPSHOT_LIMIT ((uint64_t)256 << 20)

struct descriptors {
	int budget;
	int held, cached; /* those that must stay open, and those that may be evicted */
	int hand;         /* of the eviction clock */
	int32_t *closing; /* those of DESCRIPTOR_CLOSING */
	size_t closing_count, closing_capacity;
};

static int use(int fd)
{
	task_use((uint64_t)fd, USE_DESCRIPTOR);
	return fd;
}

static bool is_evictable(enum descriptor_kind kind)
{
	return kind == DESCRIPTOR_CACHE || kind == DESCRIPTOR_SNAPSHOT;
}

static void link_descriptor(struct view *view, int fd)
{
	struct descriptor *descriptor = &view->shared->descriptors[fd];
	struct node *node = node_at(&view->nodes, descriptor->node);

	descriptor->next = node->first_descriptor;
	node->first_descriptor = fd;
	++*(is_evictable(descriptor->kind) ? &view->descriptors->cached : &view->descriptors->held);
}

static void close_later(struct descriptors *descriptors, int fd)
{
	if (descriptors->closing_count == descriptors->closing_capacity) {
		descriptors->closing_capacity = descriptors->closing_capacity * 2 + 16;
		descriptors->closing =
			xrealloc(descriptors->closing, descriptors->closing_capacity, sizeof(*descriptors->closing));
	}
	descriptors->closing[descriptors->closing_count++] = fd;
}

void descriptors_attach(struct view *view)
{
	struct rlimit limit = {0};
	int available;

	view->descriptors = xcalloc(1, sizeof(*view->descriptors));
	getrlimit(RLIMIT_NOFILE, &limit);
	available = limit.rlim_cur < DESCRIPTOR_LIMIT ? (int)limit.rlim_cur : DESCRIPTOR_LIMIT;
	view->descriptors->budget = available > 2 * RESERVE ? available - RESERVE : available / 2;
	for (int fd = 0; fd < view->shared->descriptor_count; fd++) {
		const struct descriptor *descriptor = &view->shared->descriptors[fd];

		if (descriptor->kind == DESCRIPTOR_CLOSING)
			close_later(view->descriptors, fd);
		else if (descriptor->kind != DESCRIPTOR_FREE && descriptor->kind != DESCRIPTOR_SERVER &&
			 descriptor->kind != DESCRIPTOR_CREATED)
			link_descriptor(view, fd);
	}
}

void descriptors_detach(struct view *view)
{
	while (view->descriptors->closing_count)
		shared_close(view->shared, &view->descriptors->closing[--view->descriptors->closing_count]);
	free(view->descriptors->closing);
	free(TAKE(view->descriptors));
}

int descriptors_held(const struct view *view)
{
	return view->descriptors->held;
}

static int cache_limit(const struct view *view)
{
	return view->descriptors->budget / 4 < CACHE_LIMIT ? view->descriptors->budget / 4 : CACHE_LIMIT;
}

bool descriptors_have_room(const struct view *view)
{
	return view->descriptors->held < view->descriptors->budget - cache_limit(view);
}

int descriptors_take_closed(struct view *view, uint64_t *ret_device)
{
	struct descriptors *descriptors = view->descriptors;

	for (size_t i = descriptors->closing_count; i; i--) {
		int fd = descriptors->closing[i - 1];

		*ret_device = view->shared->descriptors[fd].device;
		if (tasks_use_descriptor(fd) || tasks_waiting_for(TASK_CLOSE, *ret_device) >= CLOSE_LIMIT)
			continue;
		descriptors->closing[i - 1] = descriptors->closing[--descriptors->closing_count];
		view->shared->descriptors[fd].kind = DESCRIPTOR_FREE;
		return fd;
	}
	return -1;
}

static void unlink_descriptor(struct view *view, int fd)
{
	struct descriptor *descriptor = &view->shared->descriptors[fd];
	int32_t *link = &node_at(&view->nodes, descriptor->node)->first_descriptor;

	while (*link != fd)
		link = &view->shared->descriptors[*link].next;
	*link = descriptor->next;
	--*(is_evictable(descriptor->kind) ? &view->descriptors->cached : &view->descriptors->held);
}

void descriptor_close(struct view *view, int fd)
{
	struct descriptor *descriptor = &view->shared->descriptors[fd];

	unlink_descriptor(view, fd);
	/* Closing these releases their locks, so it is put off only where it could wait. */
	if (descriptor->kind == DESCRIPTOR_GUARD ||
	    (descriptor->kind == DESCRIPTOR_LOCK && !tasks_use_descriptor(fd) &&
	     node_is_local(&view->nodes, node_at(&view->nodes, descriptor->node)))) {
		shared_close(view->shared, &fd);
		return;
	}
	shared_barrier();
	descriptor->kind = DESCRIPTOR_CLOSING;
	shared_barrier();
	descriptor->device = node_at(&view->nodes, descriptor->node)->device;
	close_later(view->descriptors, fd);
}

void descriptor_abandon(struct view *view, int fd)
{
	unlink_descriptor(view, fd);
	if (!shared_keep_if_created(view->shared, fd))
		shared_close(view->shared, &fd);
}

/* Clock eviction. What cannot be opened again, a snapshot or a replaced file, goes only when nothing else can. */
static void evict_one(struct view *view)
{
	const int count = view->shared->descriptor_count;

	for (int step = 0;; step++) {
		struct descriptor *descriptor =
			&view->shared->descriptors[view->descriptors->hand = (view->descriptors->hand + 1) % count];
		const struct node *node = node_at(&view->nodes, descriptor->node);

		if (!is_evictable(descriptor->kind))
			continue;
		if (step < 2 * count && (descriptor->kind == DESCRIPTOR_SNAPSHOT || !node->attached))
			continue;
		if (!descriptor->used) {
			descriptor_close(view, view->descriptors->hand);
			return;
		}
		descriptor->used = false;
	}
}

/* A session could otherwise hold every version of a large snapshot open. The oldest readers get ESTALE. */
static void limit_snapshots(struct view *view)
{
	const struct descriptor *descriptors = view->shared->descriptors;

	for (;;) {
		uint64_t bytes = 0;
		int oldest = -1;

		for (int fd = 0; fd < view->shared->descriptor_count; fd++) {
			if (descriptors[fd].kind != DESCRIPTOR_SNAPSHOT ||
			    node_at(&view->nodes, descriptors[fd].node)->attached)
				continue;
			bytes += descriptors[fd].snapshot_size;
			if (oldest < 0 || (int32_t)(descriptors[fd].serial - descriptors[oldest].serial) < 0)
				oldest = fd;
		}
		if (bytes <= OLD_SNAPSHOT_LIMIT)
			return;
		descriptor_close(view, oldest);
	}
}

int descriptor_add(struct view *view, struct node *node, int fd, const struct descriptor *model)
{
	struct descriptor record = *model;

	if (fd < 0)
		return fd;
	if (is_evictable(model->kind) && view->descriptors->cached >= cache_limit(view))
		evict_one(view);
	if (model->kind == DESCRIPTOR_SNAPSHOT)
		limit_snapshots(view);
	record.kind = DESCRIPTOR_FREE;
	record.node = node_index(&view->nodes, node);
	record.used = true;
	if (fd >= view->shared->descriptor_count)
		view->shared->descriptor_count = fd + 1;
	view->shared->descriptors[fd] = record;
	shared_barrier();
	view->shared->descriptors[fd].kind = model->kind;
	link_descriptor(view, fd);
	return use(fd);
}

void descriptors_close_all(struct view *view, struct node *node)
{
	while (node->first_descriptor)
		descriptor_close(view, node->first_descriptor);
}

int descriptor_find(const struct view *view, const struct node *node, enum descriptor_kind kind)
{
	descriptor_foreach (fd, view, node)
		if (view->shared->descriptors[fd].kind == kind)
			return use(fd);
	return -1;
}

int descriptor_any(const struct view *view, const struct node *node)
{
	descriptor_foreach (fd, view, node)
		if (is_evictable(view->shared->descriptors[fd].kind) ||
		    view->shared->descriptors[fd].kind == DESCRIPTOR_HANDLE)
			return use(fd);
	return -1;
}

int descriptor_of_handle(const struct view *view, uint64_t fh)
{
	const struct descriptor *descriptor = &view->shared->descriptors[fh % DESCRIPTOR_LIMIT];

	if (descriptor->kind != DESCRIPTOR_HANDLE || descriptor->serial != handle_serial(fh))
		return -1;
	return use((int)(fh % DESCRIPTOR_LIMIT));
}
