#include "server/pump.h"

#include <linux/fuse.h>
#include <pthread.h>
#include <setjmp.h>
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
#define STALL_LIMIT 128
#define HELD_LIMIT 16384
/* How long a notice may block: if a request about its node is unanswered, and otherwise. */
#define STALL_AFTER (20 * MILLISECOND)
#define UNEXPLAINED_STALL_AFTER SECOND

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
static atomic_int pump_state, stalls;
static atomic_bool revoking, revoked, storing;

/* What a notice takes a lock of in the kernel: a directory's entries, or a file's pages. */
struct target {
	uint64_t node;
	bool entries;
};

/*
 * A notice blocks while a request that waits for the host holds that lock. Its thread is then left behind, and a new
 * one goes on. Notices for the same target are held until that thread returns. These threads never allocate, because
 * the keeper forks.
 */
static struct {
	struct target sending;
	int64_t since;   /* of that, or 0 */
	unsigned thread; /* the number of the one that pumps */
	struct target stalled[STALL_LIMIT];
	struct notice held[HELD_LIMIT];
	unsigned stall_count, held_count;
	struct notice batch[PIPE_BUF / sizeof(struct notice)];
	size_t next, count; /* of the batch */
} line;
/* Over `line`. The pump holds it, except while it waits or sends. */
static pthread_mutex_t line_lock = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local jmp_buf left_behind;
static _Thread_local struct target own_target;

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

static struct target target_of(const struct notice *notice)
{
	return notice->what & NOTICE_ENTRY ? (struct target){notice->parent, true} : (struct target){notice->node};
}

static bool same_target(struct target a, struct target b)
{
	return a.node == b.node && a.entries == b.entries;
}

static bool hold_if_stalled(const struct notice *part)
{
	unsigned i = 0;

	while (i < line.stall_count && !same_target(line.stalled[i], target_of(part)))
		i++;
	if (i == line.stall_count)
		return false;
	for (i = 0; i < line.held_count; i++)
		if (line.held[i].node == part->node && line.held[i].what == part->what &&
		    !strcmp(line.held[i].name, part->name))
			return true;
	if (line.held_count == HELD_LIMIT)
		return false;
	line.held[line.held_count++] = *part;
	return true;
}

/* Sends the entry's or the inode's part of a notice. It does not return if this thread is left behind meanwhile. */
static int send_part(int fuse_fd, struct notice part, uint32_t what, bool retry)
{
	unsigned thread = line.thread;
	int r;

	part.what &= what;
	/* Dropping attributes takes no lock, and makes the next read ask the worker. */
	if (part.what != NOTICE_ATTRIBUTES && hold_if_stalled(&part))
		return what == NOTICE_ENTRY ? -EINPROGRESS : drop_inode(fuse_fd, part.node, false);
	line.sending = own_target = target_of(&part);
	line.since = clock_now();
	pthread_mutex_unlock(&line_lock);
	r = what == NOTICE_ENTRY ? drop_entry(fuse_fd, &part, retry)
				 : drop_inode(fuse_fd, part.node, part.what & NOTICE_CONTENT);
	pthread_mutex_lock(&line_lock);
	if (line.thread != thread)
		longjmp(left_behind, 1);
	line.since = 0;
	return r;
}

/* Clears the parts of the notice that found their target. */
static void deliver(int fuse_fd, struct notice *notice, bool retry)
{
	const uint32_t inode = NOTICE_ATTRIBUTES | NOTICE_CONTENT;
	bool entry_dropped =
		(notice->what & NOTICE_ENTRY) && send_part(fuse_fd, *notice, NOTICE_ENTRY, retry) != -ENOENT;

	if (entry_dropped)
		notice->what &= inode;
	/* An inode usually goes with its entry. */
	if ((notice->what & inode) && (send_part(fuse_fd, *notice, inode, retry) != -ENOENT || entry_dropped))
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
		pthread_mutex_unlock(&line_lock);
		store(shared, notice);
		pthread_mutex_lock(&line_lock);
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

/* Called, and returns, with the lock held. All its state is static, so that the next thread can go on from it. */
static void pump_until_stopped(struct shared *shared)
{
	static struct retries retries;

	for (;;) {
		bool retry_due;
		ssize_t got;

		for (; line.next < line.count; line.next++)
			handle_notice(shared, &retries, &line.batch[line.next]);
		if (atomic_compare_exchange_strong(&pump_state, &(int){PUMP_STOPPING}, PUMP_STOPPED))
			return;
		pthread_mutex_unlock(&line_lock);
		retry_due = retries.count &&
			    (clock_now() >= retries.due || clock_wait_readable(shared->notice_fds[0], retries.due) < 0);
		got = retry_due ? 0 : negative_errno(read(shared->notice_fds[0], line.batch, sizeof(line.batch)));
		pthread_mutex_lock(&line_lock);
		if (retry_due)
			retry_notices(shared->fuse_fd, &retries, false);
		else if (got <= 0 && got != -EINTR)
			return;
		line.next = 0;
		line.count = got > 0 ? (size_t)got / sizeof(*line.batch) : 0;
	}
}

/* Puts what was held for this thread's target back into the pipe. */
static void end_stall(const struct shared *shared)
{
	unsigned i = 0;

	while (!same_target(line.stalled[i], own_target))
		i++;
	line.stalled[i] = line.stalled[--line.stall_count];
	for (i = 0; i < line.held_count;) {
		if (!same_target(target_of(&line.held[i]), own_target)) {
			i++;
		} else if (write(shared->notice_fds[1], &line.held[i], sizeof(*line.held)) > 0) {
			line.held[i] = line.held[--line.held_count];
		} else {
			pthread_mutex_unlock(&line_lock);
			clock_sleep(MILLISECOND);
			pthread_mutex_lock(&line_lock);
			i = 0;
		}
	}
	stalls--;
}

static void *pump(void *data)
{
	pthread_mutex_lock(&line_lock);
	if (setjmp(left_behind))
		end_stall(data);
	else
		pump_until_stopped(data);
	pthread_mutex_unlock(&line_lock);
	return NULL;
}

void pump_check(struct shared *shared)
{
	if (!shared->suspended && !shared->lingering)
		return;
	pthread_mutex_lock(&line_lock);
	if (line.since && line.stall_count < STALL_LIMIT &&
	    clock_now() - line.since >=
		    (channel_has_request_for(shared, line.sending.node) ? STALL_AFTER : UNEXPLAINED_STALL_AFTER) &&
	    thread_start(pump, shared)) {
		line.stalled[line.stall_count++] = line.sending;
		line.since = 0;
		line.thread++;
		stalls++;
	}
	pthread_mutex_unlock(&line_lock);
}

bool pump_start(struct shared *shared)
{
	pump_state = PUMP_RUNNING;
	return thread_start(pump, shared);
}

bool pump_stop(struct shared *shared)
{
	static const struct notice nothing;

	/* A thread that was left behind would hold up the exec. */
	for (int64_t start = clock_now(); stalls; clock_sleep(MILLISECOND))
		if (clock_now() - start >= STOP_LIMIT)
			return false;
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
