#include "channel/channel.h"

#include <fcntl.h>
#include <fuse_lowlevel.h>
#include <linux/fuse.h>
#include <string.h>

#include "base/alloc.h"
#include "base/threads.h"
#include "cache/notices.h"
#include "channel/admission.h"
#include "channel/negotiate.h"
#include "channel/newer-opcodes.h"
#include "channel/relay.h"
#include "nodes/descriptors.h"

#define FIRST_RETRY MILLISECOND
#define LONGEST_RETRY (20 * MILLISECOND)
/* A request that has outlived this many workers is taken to be what kills them. */
#define ATTEMPT_LIMIT 4

/* How one parked request waits. */
struct wait {
	int64_t since;
	uint64_t barrier; /* it has done its work, and waits for this (cache/notices.h) */
	bool parked, with_job;
	bool running; /* a task is serving it */
};

/* What one thread is serving. */
struct serving {
	struct journal *journal;
	struct parked *retried; /* the parked request, or NULL for the journal's */
	bool resuming;          /* a dead worker had begun the journal's request */
	bool dropped;           /* its reply was not sent */
	bool taken_over;        /* another thread has answered it */
	int32_t reply_backing_id;
	const struct rules *rules; /* those that it started under */
	struct task *task;
	int64_t arrival; /* once channel_arrival() has been asked, or 0 */
};

struct slot {
	struct serving *server;
	bool left; /* its request is a dead worker's */
	bool populated;
};

struct channel {
	struct fuse_session *session;
	int64_t retry_at, retry_interval;
	uint32_t next_retry;              /* the slot that a round of retries has come to, or PARKED_LIMIT */
	struct wait *waits;               /* one for each slot of shared->parked */
	struct slot slots[JOURNAL_LIMIT]; /* one for each of shared->journals */
	unsigned left;
};

static _Thread_local struct serving serving;

static struct fuse_in_header *header_of(char *request)
{
	return (void *)request;
}

static struct fuse_in_header *current(void)
{
	return header_of(serving.retried ? serving.retried->request : serving.journal->request);
}

static size_t request_room(const struct view *view)
{
	return view->writable ? sizeof(serving.journal->request) : FUSE_MIN_READ_BUFFER;
}

static void occupy(struct view *view, uint32_t index)
{
	serving = (struct serving){&view->shared->journals[index], .task = &task_self};
	view->channel->slots[index].server = &serving;
}

/* Returns false if all are in use, which takes dead workers' requests as well as TASK_LIMIT of this one's. */
static bool take_journal(struct view *view)
{
	struct slot *slots = view->channel->slots;
	uint32_t index = 0;

	while (index < JOURNAL_LIMIT && (slots[index].server || slots[index].left))
		index++;
	if (index == JOURNAL_LIMIT)
		return false;
	occupy(view, index);
	/* If the kernel had to fault these pages in for a worker that is being killed, it would fail the request. */
	if (!slots[index].populated)
		shared_populate(serving.journal, offsetof(struct journal, request) + request_room(view));
	slots[index].populated = true;
	if (index >= view->shared->journal_count)
		view->shared->journal_count = index + 1;
	serving.journal->stage = REQUEST_RECEIVED;
	serving.journal->attempts = serving.journal->reply_length = 0;
	return true;
}

static void release_journal(struct view *view)
{
	shared_barrier();
	header_of(serving.journal->request)->len = 0;
	view->channel->slots[serving.journal - view->shared->journals].server = NULL;
}

void channel_release_memory(struct view *view)
{
	for (uint32_t i = 0; i < view->shared->journal_count; i++) {
		struct journal *journal = &view->shared->journals[i];
		struct slot *slot = &view->channel->slots[i];

		/* A dead worker's thread may still be in a host call that reads from it. */
		if (slot->server || slot->left || !slot->populated || view->shared->lingering)
			continue;
		shared_release(journal->request, sizeof(journal->request));
		slot->populated = false;
	}
}

/* The length goes last, since it makes the copy count. */
static void copy_request(char *to, const struct fuse_in_header *request)
{
	memcpy(to + sizeof(request->len), &request->opcode, request->len - sizeof(request->len));
	shared_barrier();
	header_of(to)->len = request->len;
	shared_barrier();
}

static bool expects_answer(const struct fuse_in_header *request)
{
	return request->opcode != FUSE_FORGET && request->opcode != FUSE_BATCH_FORGET &&
	       request->opcode != FUSE_INTERRUPT;
}

static void send_error(const struct shared *shared, const struct fuse_in_header *request, int error)
{
	struct fuse_out_header reply = {.len = sizeof(reply), .error = error, .unique = request->unique};

	/* It fails if the request has been answered or withdrawn, which is as good. */
	if (expects_answer(request) && write(shared->fuse_fd, &reply, sizeof(reply)) < 0)
		return;
}

static void store_reply(struct journal *journal, const struct iovec *parts, int count)
{
	size_t length = 0;

	journal->reply_length = 0;
	shared_barrier();
	for (int i = 0; i < count; length += parts[i++].iov_len)
		memcpy(journal->reply + length, parts[i].iov_base, parts[i].iov_len);
	shared_barrier();
	journal->reply_length = (uint32_t)length;
	shared_barrier();
	journal->stage = REQUEST_ANSWERED;
}

/* Every reply of libfuse comes through here. One too large to store changes nothing, and can be made again. */
static ssize_t write_reply(int fd, struct iovec *parts, int count, void *data)
{
	struct view *view = data;
	struct journal *journal = serving.journal;
	const struct fuse_out_header *reply = parts[0].iov_base;

	/* ENOENT is what the kernel says of a request that is gone, so the operation gives back what it took. */
	if (task_is_cancelled()) {
		serving.dropped = true;
		errno = ENOENT;
		return -1;
	}
	/* This is how libfuse reports its own failed allocation. If it comes again, it is the host's answer. */
	if (reply->error == -ENOMEM && (serving.retried || !journal->attempts))
		alloc_fail();
	if (current()->opcode == FUSE_INIT && !reply->error)
		negotiate_reply(view, current(), parts[1].iov_base);
	else if (serving.reply_backing_id && !reply->error)
		negotiate_passthrough(serving.reply_backing_id, (char *)parts[1].iov_base + parts[1].iov_len);
	serving.reply_backing_id = 0;
	/* Not the answer to INIT: a new worker repeats that while the journal still holds the last worker's request. */
	if (current()->opcode != FUSE_INIT && reply->len <= sizeof(journal->reply))
		store_reply(journal, parts, count);
	return writev(fd, parts, count);
}

static ssize_t read_request(int fd, void *buffer, size_t size, _unused_ void *data)
{
	return read(fd, buffer, size);
}

static void process(struct view *view)
{
	struct older_request older;
	struct fuse_in_header *request = request_for_libfuse(current(), &older);

	if (view->serves_any_user && expects_answer(request)) {
		view->host.caller_uid = request->uid;
		view->host.caller_gid = request->gid;
	}
	/* The view implements no other later opcode, and some builds of libfuse 3.18 leave some of them unanswered. */
	if (request->opcode > FUSE_COPY_FILE_RANGE)
		send_error(view->shared, request, -ENOSYS);
	else
		fuse_session_process_buf(view->channel->session,
					 &(struct fuse_buf){.mem = request, .size = request->len});
}

/* These ask the policy nothing, so there is nothing to decide again. */
static bool needs_no_decision(const struct fuse_in_header *request)
{
	return request->opcode == FUSE_FLUSH || request->opcode == FUSE_RELEASE || request->opcode == FUSE_FSYNC;
}

/* Runs the request as a task, and again whenever that was cancelled. Returns false if it has to be set aside. */
static bool try_dispatch(struct view *view, bool may_postpone)
{
	do {
		serving.arrival = 0;
		relay_begin_task(TASK_REQUEST);
		if (!admission_check(view, current()) && may_postpone && !serving.resuming) {
			relay_end_task(view);
			return false;
		}
		if (serving.dropped && !serving.resuming)
			serving.journal->stage = REQUEST_RECEIVED;
		serving.dropped = false;
		serving.reply_backing_id = 0;
		serving.rules = view->rules;
		task_self.changing = &serving.journal->changing;
		task_self.changes_names = serving.resuming;
		task_self.committed = serving.resuming || needs_no_decision(current());
		process(view);
		if (relay_end_task(view))
			channel_wake(view);
	} while (serving.dropped && !serving.taken_over);
	return true;
}

static void dispatch(struct view *view)
{
	/* One that is too large to be parked takes a thread after all. */
	if (!try_dispatch(view, expects_answer(current())) && !channel_park(view, true))
		try_dispatch(view, false);
}

void channel_answer(struct view *view, struct parked *parked, int error)
{
	send_error(view->shared, header_of(parked->request), error);
	header_of(parked->request)->len = 0;
}

static struct parked *find_parked(const struct view *view, uint64_t unique)
{
	for (uint32_t i = 0; i < view->shared->parked_count; i++) {
		const struct fuse_in_header *request = header_of(view->shared->parked[i].request);

		if (request->len && request->unique == unique)
			return &view->shared->parked[i];
	}
	return NULL;
}

static struct wait *wait_of(const struct view *view, const struct parked *parked)
{
	return &view->channel->waits[parked - view->shared->parked];
}

static void interrupt(struct view *view, const struct fuse_interrupt_in *in)
{
	struct parked *parked = find_parked(view, in->unique);

	/* Only a wait for a lock has no end of its own, and only there does a program expect EINTR. */
	if (parked && header_of(parked->request)->opcode == FUSE_SETLKW && !wait_of(view, parked)->barrier)
		channel_answer(view, parked, -EINTR);
}

static void serve_journal(struct view *view)
{
	struct shared *shared = view->shared;
	struct fuse_in_header *request = current();

	/* Never replay FUSE_FORGET: counted twice, it would free a node that the kernel still uses. */
	if (request->opcode == FUSE_FORGET || request->opcode == FUSE_BATCH_FORGET)
		serving.journal->stage = REQUEST_ANSWERED;
	shared_barrier();
	if (request->opcode == FUSE_INTERRUPT)
		interrupt(view, (const void *)(request + 1));
	else
		dispatch(view);
	if (request->opcode == FUSE_INIT && request->len <= sizeof(shared->init)) {
		negotiate_confirm(view);
		memcpy(shared->init, request, request->len);
		shared_barrier();
		shared->init_length = request->len;
	}
	release_journal(view);
}

int channel_serve(struct view *view)
{
	int r;

	if (!take_journal(view)) {
		clock_sleep(MILLISECOND);
		return -EAGAIN;
	}
	r = negative_errno(read(view->shared->fuse_fd, serving.journal->request, request_room(view)));
	if (r < 0) {
		release_journal(view);
		return r == -ENODEV || r == -ECONNABORTED ? -ENODEV : -EAGAIN;
	}
	view->shared->requests++;
	serve_journal(view);
	return 0;
}

uint32_t channel_serial(_unused_ const struct view *view)
{
	return (uint32_t)(current()->unique >> 1);
}

uint32_t channel_opcode(_unused_ const struct view *view)
{
	return current()->opcode;
}

void channel_reply_with_passthrough(_unused_ struct view *view, int32_t backing_id)
{
	serving.reply_backing_id = backing_id;
}

void channel_begin(_unused_ struct view *view, uint64_t first, uint64_t second)
{
	serving.journal->intent[0] = first;
	serving.journal->intent[1] = second;
	shared_barrier();
	serving.journal->stage = REQUEST_BEGUN;
	shared_barrier();
}

const uint64_t *channel_resumed(_unused_ const struct view *view)
{
	return serving.resuming ? serving.journal->intent : NULL;
}

static struct parked *copy_to_parked(struct view *view)
{
	struct shared *shared = view->shared;
	const struct fuse_in_header *request = current();
	uint32_t slot = 0;

	while (slot < shared->parked_count && header_of(shared->parked[slot].request)->len)
		slot++;
	if (slot == PARKED_LIMIT || request->len > sizeof(shared->parked[slot].request))
		return NULL;
	if (slot == shared->parked_count)
		shared->parked_count++;
	copy_request(shared->parked[slot].request, request);
	view->channel->waits[slot] = (struct wait){.since = channel_arrival(view)};
	return &shared->parked[slot];
}

static struct parked *park(struct view *view, bool with_job)
{
	struct parked *parked = serving.retried ? serving.retried : copy_to_parked(view);

	if (parked) {
		wait_of(view, parked)->parked = true;
		wait_of(view, parked)->with_job = with_job;
	}
	return parked;
}

struct parked *channel_park(struct view *view, bool poll)
{
	if (poll && !serving.retried)
		view->channel->retry_interval = FIRST_RETRY;
	if (poll && (!view->channel->retry_at || view->channel->retry_at > clock_now() + view->channel->retry_interval))
		view->channel->retry_at = clock_now() + view->channel->retry_interval;
	return park(view, false);
}

struct parked *channel_park_for_job(struct view *view)
{
	return park(view, true);
}

struct parked *channel_await_notices(struct view *view)
{
	struct parked *parked = park(view, false);

	if (parked)
		wait_of(view, parked)->barrier = notices_barrier(view);
	return parked;
}

bool channel_has_awaited(const struct view *view)
{
	return serving.retried && wait_of(view, serving.retried)->barrier;
}

void channel_wake(struct view *view)
{
	if (view->shared->parked_count)
		view->channel->retry_at = clock_now();
}

int64_t channel_arrival(const struct view *view)
{
	if (serving.retried)
		return wait_of(view, serving.retried)->since;
	/* Kept for parking, so that work which the request has started counts as begun after it arrived. */
	if (!serving.arrival)
		serving.arrival = clock_now();
	return serving.arrival;
}

/* These park themselves, and change nothing that could not be done twice. Any other was only not admitted. */
static bool is_served_in_place(const struct fuse_in_header *request)
{
	return request->opcode == FUSE_SETLK || request->opcode == FUSE_SETLKW || request->opcode == FUSE_LOOKUP ||
	       request->opcode == FUSE_FSYNC || request->opcode == FUSE_FSYNCDIR;
}

static void retry(struct view *view, struct parked *parked)
{
	struct fuse_in_header *request = header_of(parked->request);
	struct wait *wait = wait_of(view, parked);

	if (!is_served_in_place(request) && admission_check(view, request)) {
		copy_request(serving.journal->request, request);
		request->len = 0;
		serve_journal(view);
		return;
	}
	serving.retried = parked;
	wait->parked = false;
	wait->running = true;
	dispatch(view);
	wait->running = false;
	if (!wait->parked)
		request->len = 0;
	release_journal(view);
}

/* The kernel keeps the pages of a read locked, and so could not drop those of a file that has been revoked. */
static void refuse_revoked_reads(struct view *view)
{
	for (uint32_t i = 0; tasks_suspended && i < view->shared->journal_count; i++) {
		struct serving *other = view->channel->slots[i].server;
		struct fuse_in_header *request = header_of(view->shared->journals[i].request);
		const struct node *node = other && request->len ? node_get(&view->nodes, request->nodeid) : NULL;

		if (!node || request->opcode != FUSE_READ || other->rules == view->rules ||
		    access_meets(node->access, NEED_READ) || !take_journal(view))
			continue;
		other->taken_over = true;
		other->task->stale++;
		copy_request(serving.journal->request, request);
		request->len = 0;
		serve_journal(view);
	}
}

int64_t channel_retry(struct view *view)
{
	struct channel *channel = view->channel;
	struct shared *shared = view->shared;

	refuse_revoked_reads(view);
	if (channel->next_retry == PARKED_LIMIT) {
		if (!channel->retry_at || channel->retry_at > clock_now())
			return channel->retry_at;
		channel->retry_at = channel->next_retry = 0;
		channel->retry_interval =
			channel->retry_interval * 2 < LONGEST_RETRY ? channel->retry_interval * 2 : LONGEST_RETRY;
	}
	/* If one of them is suspended, the next thread goes on with the round. */
	while (channel->next_retry < shared->parked_count) {
		uint32_t i = channel->next_retry++;
		const struct wait *wait = &channel->waits[i];

		if (!header_of(shared->parked[i].request)->len || wait->with_job || wait->running ||
		    wait->barrier > shared->acknowledged)
			continue;
		if (take_journal(view))
			retry(view, &shared->parked[i]);
		else
			channel->retry_at = clock_now() + LONGEST_RETRY;
	}
	channel->next_retry = PARKED_LIMIT;
	while (shared->parked_count && !header_of(shared->parked[shared->parked_count - 1].request)->len)
		shared->parked_count--;
	return channel->retry_at;
}

/* The kernel never learnt of a file that was opened for the request, so it would never release it. */
static void close_orphans(struct view *view)
{
	for (int fd = 0; fd < view->shared->descriptor_count; fd++)
		if (view->shared->descriptors[fd].kind == DESCRIPTOR_HANDLE &&
		    view->shared->descriptors[fd].serial == channel_serial(view))
			descriptor_abandon(view, fd);
}

/* If it was for a parked request, that must not be served again: it would retake a lock that has been given back. */
static void resend_reply(struct view *view, const struct journal *journal)
{
	const struct fuse_out_header *reply = (const void *)journal->reply;
	struct parked *parked = find_parked(view, reply->unique);
	/* ENOENT if the kernel has had it. */
	bool sent = write(view->shared->fuse_fd, reply, journal->reply_length) >= 0 || errno == ENOENT;

	if (parked && sent)
		header_of(parked->request)->len = 0;
}

static bool is_left_already(const struct view *view, uint64_t unique)
{
	for (uint32_t i = 0; i < view->shared->journal_count; i++)
		if (view->channel->slots[i].left && header_of(view->shared->journals[i].request)->unique == unique)
			return true;
	return false;
}

/* Settles all that needs no host call, and leaves the rest to channel_resume(). */
static void find_left_requests(struct view *view)
{
	for (uint32_t i = 0; i < view->shared->journal_count; i++) {
		struct journal *journal = &view->shared->journals[i];
		struct fuse_in_header *request = header_of(journal->request);

		if (journal->stage == REQUEST_ANSWERED) {
			if (journal->reply_length)
				resend_reply(view, journal);
		} else if (request->len && !find_parked(view, request->unique) &&
			   !is_left_already(view, request->unique)) {
			view->channel->slots[i].left = true;
			view->channel->left++;
			continue;
		}
		shared_barrier();
		request->len = 0;
	}
}

static void resume(struct view *view, uint32_t index)
{
	struct journal *journal = &view->shared->journals[index];

	view->channel->slots[index].left = false;
	view->channel->left--;
	occupy(view, index);
	journal->changing = 0;
	if (++journal->attempts > ATTEMPT_LIMIT) {
		send_error(view->shared, current(), -EIO);
		release_journal(view);
		return;
	}
	serving.resuming = journal->stage == REQUEST_BEGUN;
	close_orphans(view);
	serve_journal(view);
}

bool channel_is_resuming(const struct view *view)
{
	for (uint32_t i = 0; i < view->shared->journal_count; i++)
		if (view->channel->slots[i].server && view->channel->slots[i].server->resuming)
			return true;
	return view->channel->left;
}

int64_t channel_resume(struct view *view)
{
	for (uint32_t i = 0; view->channel->left && i < view->shared->journal_count; i++) {
		pid_t thread = view->channel->slots[i].left ? view->shared->journals[i].changing : 0;

		/* A killed thread's change can still take effect, for as long as that thread is in the kernel. */
		if (view->channel->slots[i].left && !(thread && view->shared->lingering && thread_is_running(thread)))
			resume(view, i);
	}
	return view->channel->left ? clock_now() + LONGEST_RETRY : 0;
}

void channel_attach(struct view *view, const struct fuse_lowlevel_ops *ops)
{
	static const struct fuse_custom_io io = {.writev = write_reply, .read = read_request};
	struct fuse_args arguments = FUSE_ARGS_INIT(1, ((char *[]){(char[]){"isoviewd"}, NULL}));
	struct parked init;
	/* A copy, because libfuse closes it. */
	int fd = fcntl(view->shared->fuse_fd, F_DUPFD_CLOEXEC, 0);

	view->channel = xcalloc(1, sizeof(*view->channel));
	view->channel->session = fuse_session_new(&arguments, ops, sizeof(*ops), view);
	fuse_opt_free_args(&arguments);
	if (!view->channel->session || fuse_session_custom_io(view->channel->session, &io, fd) < 0)
		alloc_fail();
	/* The others are set when they are first used, and take no memory until then. */
	view->channel->waits = xrealloc(NULL, PARKED_LIMIT, sizeof(struct wait));
	memset(view->channel->waits, 0, view->shared->parked_count * sizeof(struct wait));
	view->channel->retry_interval = FIRST_RETRY;
	view->channel->next_retry = PARKED_LIMIT;
	/* libfuse serves nothing before INIT. The kernel ignores the second answer. */
	if (view->shared->init_length) {
		memcpy(init.request, view->shared->init, view->shared->init_length);
		serving = (struct serving){.retried = &init};
		process(view);
		serving.retried = NULL;
		negotiate_confirm(view);
	}
	find_left_requests(view);
	channel_wake(view);
}

void channel_detach(struct view *view)
{
	fuse_session_destroy(view->channel->session);
	free(view->channel->waits);
	free(TAKE(view->channel));
}

static void refuse(const struct shared *shared, struct fuse_in_header *request)
{
	if (request->len)
		send_error(shared, request, -ENOTCONN);
	request->len = 0;
}

bool channel_refuse_all(struct shared *shared)
{
	/* Not a journal: a host call that hangs may still be reading from that. */
	static _Alignas(8) char request[sizeof(shared->journals->request)];

	for (; shared->parked_count; shared->parked_count--)
		refuse(shared, header_of(shared->parked[shared->parked_count - 1].request));
	for (uint32_t i = 0; i < shared->journal_count; i++)
		refuse(shared, header_of(shared->journals[i].request));
	while (read(shared->fuse_fd, request, sizeof(request)) > 0)
		refuse(shared, header_of(request));
	return errno != ENODEV && errno != ECONNABORTED;
}

void channel_doubt_creates(struct shared *shared)
{
	for (struct journal *journal = shared->journals; journal < shared->journals + shared->journal_count; journal++)
		if (journal->changing && header_of(journal->request)->opcode == FUSE_CREATE)
			journal->intent[0] = 0;
}

bool channel_has_request_for(struct shared *shared, uint64_t node)
{
	for (uint32_t i = 0; i < shared->journal_count + shared->parked_count; i++) {
		uint32_t journals = shared->journal_count;
		const struct fuse_in_header *request =
			header_of(i < journals ? shared->journals[i].request
					       : shared->parked[(i - journals) % PARKED_LIMIT].request);

		if (request->len && request->nodeid == node)
			return true;
	}
	return false;
}
