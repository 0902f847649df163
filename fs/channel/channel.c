#include "channel/channel.h"

#include <fcntl.h>
#include <fuse_lowlevel.h>
#include <linux/fuse.h>
#include <string.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "cache/notices.h"
#include "cache/refresh.h"
#include "channel/negotiate.h"
#include "channel/newer-opcodes.h"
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
};

struct channel {
	struct fuse_session *session;
	struct parked *retried; /* the parked request being served, or NULL for the journal's */
	bool resuming;          /* a dead worker had begun the journal's request */
	int64_t retry_at, retry_interval;
	int32_t reply_backing_id;
	struct wait *waits; /* one for each slot of shared->parked */
};

static struct fuse_in_header *header_of(char *request)
{
	return (void *)request;
}

static struct fuse_in_header *current(const struct view *view)
{
	return header_of(view->channel->retried ? view->channel->retried->request : view->shared->journal.request);
}

static size_t request_room(const struct view *view)
{
	return view->writable ? sizeof(view->shared->journal.request) : FUSE_MIN_READ_BUFFER;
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
	struct journal *journal = &view->shared->journal;
	const struct fuse_out_header *reply = parts[0].iov_base;

	/* This is how libfuse reports its own failed allocation. If it comes again, it is the host's answer. */
	if (reply->error == -ENOMEM && (view->channel->retried || !journal->attempts))
		alloc_fail();
	if (current(view)->opcode == FUSE_INIT && !reply->error)
		negotiate_reply(view, current(view), parts[1].iov_base);
	else if (view->channel->reply_backing_id && !reply->error)
		negotiate_passthrough(view->channel->reply_backing_id, (char *)parts[1].iov_base + parts[1].iov_len);
	view->channel->reply_backing_id = 0;
	/* Not the answer to INIT: a new worker repeats that while the journal still holds the last worker's request. */
	if (current(view)->opcode != FUSE_INIT && reply->len <= sizeof(journal->reply))
		store_reply(journal, parts, count);
	return writev(fd, parts, count);
}

static ssize_t read_request(int fd, void *buffer, size_t size, _unused_ void *data)
{
	return read(fd, buffer, size);
}

static void dispatch(struct view *view)
{
	struct older_request older;
	struct fuse_in_header *request = request_for_libfuse(current(view), &older);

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
	struct fuse_in_header *request = current(view);

	/* Never replay FUSE_FORGET: counted twice, it would free a node that the kernel still uses. */
	if (request->opcode == FUSE_FORGET || request->opcode == FUSE_BATCH_FORGET)
		shared->journal.stage = REQUEST_ANSWERED;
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
	shared_barrier();
	request->len = 0;
}

int channel_serve(struct view *view)
{
	struct journal *journal = &view->shared->journal;
	int r;

	journal->stage = REQUEST_RECEIVED;
	journal->attempts = journal->reply_length = 0;
	r = negative_errno(read(view->shared->fuse_fd, journal->request, request_room(view)));
	if (r < 0)
		return r == -ENODEV || r == -ECONNABORTED ? -ENODEV : -EAGAIN;
	view->shared->requests++;
	refresh_poll(view);
	serve_journal(view);
	return 0;
}

uint32_t channel_serial(const struct view *view)
{
	return (uint32_t)(current(view)->unique >> 1);
}

uint32_t channel_opcode(const struct view *view)
{
	return current(view)->opcode;
}

void channel_reply_with_passthrough(struct view *view, int32_t backing_id)
{
	view->channel->reply_backing_id = backing_id;
}

void channel_begin(struct view *view, uint64_t first, uint64_t second)
{
	view->shared->journal.intent[0] = first;
	view->shared->journal.intent[1] = second;
	shared_barrier();
	view->shared->journal.stage = REQUEST_BEGUN;
	shared_barrier();
}

const uint64_t *channel_resumed(const struct view *view)
{
	return view->channel->resuming ? view->shared->journal.intent : NULL;
}

static struct parked *copy_to_parked(struct view *view)
{
	struct shared *shared = view->shared;
	const struct fuse_in_header *request = current(view);
	uint32_t slot = 0;

	while (slot < shared->parked_count && header_of(shared->parked[slot].request)->len)
		slot++;
	if (slot == PARKED_LIMIT || request->len > sizeof(shared->parked[slot].request))
		return NULL;
	if (slot == shared->parked_count)
		shared->parked_count++;
	memcpy(shared->parked[slot].request + sizeof(request->len), &request->opcode,
	       request->len - sizeof(request->len));
	shared_barrier();
	header_of(shared->parked[slot].request)->len = request->len;
	view->channel->waits[slot] = (struct wait){.since = clock_now()};
	return &shared->parked[slot];
}

static struct parked *park(struct view *view, bool with_job)
{
	struct parked *parked = view->channel->retried ? view->channel->retried : copy_to_parked(view);

	if (parked) {
		wait_of(view, parked)->parked = true;
		wait_of(view, parked)->with_job = with_job;
	}
	return parked;
}

struct parked *channel_park(struct view *view, bool poll)
{
	if (poll && !view->channel->retried)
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
	return view->channel->retried && wait_of(view, view->channel->retried)->barrier;
}

void channel_wake(struct view *view)
{
	if (view->shared->parked_count)
		view->channel->retry_at = clock_now();
}

int64_t channel_arrival(const struct view *view)
{
	return view->channel->retried ? wait_of(view, view->channel->retried)->since : clock_now();
}

int64_t channel_retry(struct view *view)
{
	struct shared *shared = view->shared;

	if (!view->channel->retry_at || view->channel->retry_at > clock_now())
		return view->channel->retry_at;
	view->channel->retry_at = 0;
	view->channel->retry_interval =
		view->channel->retry_interval * 2 < LONGEST_RETRY ? view->channel->retry_interval * 2 : LONGEST_RETRY;
	for (uint32_t i = 0; i < shared->parked_count; i++) {
		if (!header_of(shared->parked[i].request)->len || view->channel->waits[i].with_job ||
		    view->channel->waits[i].barrier > shared->acknowledged)
			continue;
		view->channel->retried = &shared->parked[i];
		view->channel->waits[i].parked = false;
		dispatch(view);
		if (!view->channel->waits[i].parked)
			current(view)->len = 0;
	}
	view->channel->retried = NULL;
	while (shared->parked_count && !header_of(shared->parked[shared->parked_count - 1].request)->len)
		shared->parked_count--;
	return view->channel->retry_at;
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
static void resend_reply(struct view *view)
{
	struct journal *journal = &view->shared->journal;
	const struct fuse_out_header *reply = (const void *)journal->reply;
	struct parked *parked = find_parked(view, reply->unique);
	/* ENOENT if the kernel has had it. */
	bool sent = write(view->shared->fuse_fd, reply, journal->reply_length) >= 0 || errno == ENOENT;

	if (parked && sent)
		header_of(parked->request)->len = 0;
}

static void resume(struct view *view)
{
	struct journal *journal = &view->shared->journal;
	struct fuse_in_header *request = current(view);

	if (journal->stage == REQUEST_ANSWERED) {
		if (journal->reply_length)
			resend_reply(view);
	} else if (!request->len || find_parked(view, request->unique)) {
		/* Nothing is in progress. */
	} else if (++journal->attempts > ATTEMPT_LIMIT) {
		send_error(view->shared, request, -EIO);
	} else {
		view->channel->resuming = journal->stage == REQUEST_BEGUN;
		close_orphans(view);
		serve_journal(view);
		view->channel->resuming = false;
	}
	shared_barrier();
	request->len = 0;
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
	view->channel->waits = xcalloc(PARKED_LIMIT, sizeof(*view->channel->waits));
	view->channel->retry_interval = FIRST_RETRY;
	/* If the kernel had to fault these pages in for a worker that is being killed, it would fail the request. */
	shared_populate(view->shared, offsetof(struct shared, journal.request) + request_room(view));
	/* libfuse serves nothing before INIT. The kernel ignores the second answer. */
	if (view->shared->init_length) {
		memcpy(init.request, view->shared->init, view->shared->init_length);
		view->channel->retried = &init;
		dispatch(view);
		view->channel->retried = NULL;
		negotiate_confirm(view);
	}
	resume(view);
	channel_wake(view);
}

void channel_detach(struct view *view)
{
	fuse_session_destroy(view->channel->session);
	free(view->channel->waits);
	free(TAKE(view->channel));
}

bool channel_refuse_all(struct shared *shared)
{
	struct fuse_in_header *request = header_of(shared->journal.request);

	for (; shared->parked_count; shared->parked_count--)
		if (header_of(shared->parked[shared->parked_count - 1].request)->len)
			send_error(shared, header_of(shared->parked[shared->parked_count - 1].request), -ENOTCONN);
	do {
		if (request->len)
			send_error(shared, request, -ENOTCONN);
		request->len = 0;
	} while (read(shared->fuse_fd, request, sizeof(shared->journal.request)) > 0);
	return errno != ENODEV && errno != ECONNABORTED;
}
