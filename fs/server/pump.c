#include "server/pump.h"

#include <linux/fuse.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/uio.h>

#include "cache/notices.h"
#include "channel/channel.h"
#include "channel/jobs.h"

#define RETRY_LIMIT 256
#define RETRY_TICK (5 * MILLISECOND)
#define RETRY_TICKS 128
#define STOP_LIMIT (5 * SECOND)
#define REVOKE_LIMIT (5 * SECOND)
#define EXPIRE_ONLY_MINOR 38 /* Linux 6.2 */

/*
 * A notice can overtake the answer that it is about: the kernel then finds nothing to drop, and caches the old answer
 * when the process that asked next runs. So a notice that found nothing is tried again at growing intervals.
 */
struct retries {
	struct retry {
		struct notice notice;
		unsigned age;
	} waiting[RETRY_LIMIT];
	unsigned count;
	int64_t due;
};

enum {
	PUMP_RUNNING,
	PUMP_STOPPING,
	PUMP_STOPPED
};
static atomic_int pump_state;
static atomic_bool revoking, revoked, storing;

static int notify(int fuse_fd, int code, void *body, size_t size, char *tail, size_t tail_size)
{
	struct fuse_out_header header = {.error = code};
	struct iovec parts[] = {{&header, sizeof(header)}, {body, size}, {tail, tail_size}};

	header.len = (uint32_t)(sizeof(header) + size + parts[2].iov_len);
	return negative_errno(writev(fuse_fd, parts, COUNT_OF(parts)));
}

/* With FUSE_EXPIRE_ONLY an entry keeps what is mounted on it, and its place in getcwd(). */
static int drop_entry(int fuse_fd, struct notice *notice, bool expire_only)
{
	struct {
		uint64_t parent;
		uint32_t length, flags;
	} body = {notice->parent, (uint32_t)strlen(notice->name), expire_only};

	return notify(fuse_fd, FUSE_NOTIFY_INVAL_ENTRY, &body, sizeof(body), notice->name, body.length + 1);
}

static int drop_inode(int fuse_fd, uint64_t node, bool content)
{
	struct fuse_notify_inval_inode_out body = {.ino = node, .off = content ? 0 : -1};

	return notify(fuse_fd, FUSE_NOTIFY_INVAL_INODE, &body, sizeof(body), NULL, 0);
}

static void store(struct shared *shared, const struct notice *notice)
{
	struct fuse_notify_store_out body = {.nodeid = notice->node, .size = notice->length};

	storing = true;
	if (!revoking && notice->length <= PREFETCH_SIZE)
		notify(shared->fuse_fd, FUSE_NOTIFY_STORE, &body, sizeof(body),
		       shared->prefetch[notice->slot % PREFETCH_SLOTS], notice->length);
	/* The end of the view may have begun since, and have passed this node already. */
	if (revoking)
		drop_inode(shared->fuse_fd, notice->node, true);
	storing = false;
	shared->prefetch_stored = notice->slot + 1;
}

/* Clears the parts of the notice that found their target. */
static void deliver(int fuse_fd, struct notice *notice, bool retry)
{
	const uint32_t inode = NOTICE_ATTRIBUTES | NOTICE_CONTENT;
	bool entry_dropped = (notice->what & NOTICE_ENTRY) && drop_entry(fuse_fd, notice, retry) != -ENOENT;

	if (entry_dropped)
		notice->what &= inode;
	/* An inode usually goes with its entry. */
	if ((notice->what & inode) &&
	    (drop_inode(fuse_fd, notice->node, notice->what & NOTICE_CONTENT) != -ENOENT || entry_dropped))
		notice->what &= ~inode;
}

static void retry_notices(int fuse_fd, struct retries *retries, bool all)
{
	unsigned kept = 0;

	for (unsigned i = 0; i < retries->count; i++) {
		struct retry *retry = &retries->waiting[i];

		retry->age += !all;
		if (all || !(retry->age & (retry->age - 1)))
			deliver(fuse_fd, &retry->notice, true);
		/* When there are too many, the older half has had its last try. */
		if (retry->notice.what && retry->age < RETRY_TICKS &&
		    (retries->count < RETRY_LIMIT || i >= RETRY_LIMIT / 2))
			retries->waiting[kept++] = *retry;
	}
	retries->count = kept;
	if (!all)
		retries->due = clock_now() + RETRY_TICK;
}

static void handle_notice(struct shared *shared, struct retries *retries, struct notice *notice)
{
	if (notice->what & NOTICE_STORE) {
		store(shared, notice);
		return;
	}
	if (notice->barrier) {
		retry_notices(shared->fuse_fd, retries, true);
		shared->acknowledged = notice->barrier;
		eventfd_write(shared->acknowledge_fd, 1);
		return;
	}
	deliver(shared->fuse_fd, notice, false);
	/*
	 * An older kernel ignores FUSE_EXPIRE_ONLY, so a retry would unhash a directory that has taken the name since.
	 * It needs none: there the notice waits for the parent's lock, which every lookup that makes an entry holds.
	 */
	if (shared_fuse_minor(shared) < EXPIRE_ONLY_MINOR)
		notice->what &= ~(uint32_t)NOTICE_ENTRY;
	if (!notice->what)
		return;
	if (retries->count == RETRY_LIMIT)
		retry_notices(shared->fuse_fd, retries, true);
	if (!retries->count)
		retries->due = clock_now() + RETRY_TICK;
	retries->waiting[retries->count++] = (struct retry){*notice, 0};
}

static void *pump(void *data)
{
	static struct retries retries;
	struct shared *shared = data;
	struct notice batch[PIPE_BUF / sizeof(struct notice)];

	for (;;) {
		ssize_t got;

		if (retries.count &&
		    (clock_now() >= retries.due || clock_wait_readable(shared->notice_fds[0], retries.due) < 0)) {
			retry_notices(shared->fuse_fd, &retries, false);
			continue;
		}
		got = read(shared->notice_fds[0], batch, sizeof(batch));
		if (got == 0 || (got < 0 && errno != EINTR))
			return NULL;
		for (ssize_t i = 0; i < got / (ssize_t)sizeof(*batch); i++)
			handle_notice(shared, &retries, &batch[i]);
		if (atomic_compare_exchange_strong(&pump_state, &(int){PUMP_STOPPING}, PUMP_STOPPED))
			return NULL;
	}
}

bool pump_start(struct shared *shared)
{
	pump_state = PUMP_RUNNING;
	return thread_start(pump, shared);
}

bool pump_stop(struct shared *shared)
{
	static const struct notice nothing;

	pump_state = PUMP_STOPPING;
	/* To wake it. If the pipe is full it is awake. */
	if (write(shared->notice_fds[1], &nothing, sizeof(nothing)) < 0 && errno != EAGAIN)
		pump_state = PUMP_RUNNING;
	for (int64_t start = clock_now(); pump_state == PUMP_STOPPING && clock_now() - start < STOP_LIMIT;)
		clock_sleep(100 * MICROSECOND);
	atomic_compare_exchange_strong(&pump_state, &(int){PUMP_STOPPING}, PUMP_RUNNING);
	return pump_state == PUMP_STOPPED;
}

static void *revoke_nodes(void *data)
{
	const struct shared *shared = data;

	for (uint32_t i = ROOT_NODE; i < shared->node_count; i++) {
		const struct node *node = &shared->nodes[i];

		if (node->live && node->type &&
		    drop_inode(shared->fuse_fd, (uint64_t)node->generation << 32 | i, true) == -ENODEV)
			break;
	}
	revoked = true;
	return NULL;
}

void pump_revoke_all(struct shared *shared)
{
	int64_t deadline = clock_now() + REVOKE_LIMIT;

	revoking = true;
	if (!channel_refuse_all(shared) || !thread_start(revoke_nodes, shared))
		return;
	while ((!revoked || storing) && clock_now() < deadline && channel_refuse_all(shared))
		clock_wait_readable(shared->fuse_fd, clock_now() + 200 * MICROSECOND);
}
