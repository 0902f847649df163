#include "ops/hashing.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "cache/approved.h"
#include "channel/channel.h"
#include "channel/jobs.h"

#define PASS_LIMIT 16
#define SMALLEST_BLOCK ((size_t)64 << 10)
#define BLOCK_LIMIT 4096
/* The threads are shared with fsync() and the store, which get their turn between slices. */
#define SLICE ((uint64_t)4 << 20)
#define ABANDONED_AFTER SECOND

struct subject {
	uint64_t size, stat_hash;
	int64_t started; /* or 0 */
};

struct pass {
	struct job job;
	struct view *view;
	char *path;
	struct digest approved;
	int64_t awaited; /* when its last slice ended, or 0 once a request has had the result */
	bool busy;       /* a thread has the job, and with it the members from `fd` on */

	struct subject finished; /* the last that came to an end */
	int64_t finished_at;
	int result;

	int fd, error;
	struct subject current;
	uint64_t done;
	struct digest_stream *checkpoints; /* NULL unless it is under way */
};

struct passes {
	struct pass all[PASS_LIMIT];
};

size_t hashing_block_size(uint64_t file_size)
{
	size_t size = SMALLEST_BLOCK;

	while (file_size / size > BLOCK_LIMIT)
		size *= 2;
	return size;
}

/* One before each block, and one after the last. */
static size_t checkpoint_count(uint64_t file_size)
{
	size_t block = hashing_block_size(file_size);

	return (size_t)((file_size + block - 1) / block) + 1;
}

bool hashing_confirms(const struct digest_stream *before, const char *data, size_t length,
		      const struct digest_stream *after)
{
	struct digest_stream stream = *before;
	struct digest actual, expected = digest_stream_value(after);

	digest_stream_add(&stream, data, length);
	actual = digest_stream_value(&stream);
	return digest_equal(&actual, &expected);
}

static void run_slice(struct job *job)
{
	struct pass *pass = (struct pass *)job;
	const uint64_t size = pass->current.size, end = size - pass->done < SLICE ? size : pass->done + SLICE;
	const size_t block = hashing_block_size(size);
	_cleanup_free_ char *data = xrealloc(NULL, block, 1);

	while (pass->done < end && !pass->error) {
		struct digest_stream *checkpoint = &pass->checkpoints[pass->done / block];
		size_t length = end - pass->done < block ? (size_t)(end - pass->done) : block;
		ssize_t got = file_read_at(pass->fd, data, length, pass->done);

		if (got != (ssize_t)length) {
			pass->error = got < 0 ? (int)got : -EBADMSG;
			break;
		}
		checkpoint[1] = checkpoint[0];
		digest_stream_add(&checkpoint[1], data, length);
		pass->done += length;
	}
	close_fd(&pass->fd);
}

static void conclude(struct pass *pass)
{
	size_t count = checkpoint_count(pass->current.size);
	struct digest actual = digest_stream_value(&pass->checkpoints[count - 1]);

	pass->finished = pass->current;
	pass->finished_at = clock_now();
	pass->result = pass->error ? pass->error : digest_equal(&actual, &pass->approved) ? 0 : -EBADMSG;
	if (pass->result == 0) {
		approved_add(pass->view,
			     &(struct approved){actual, pass->current.size, .checkpoints = pass->checkpoints,
						.cost = count * sizeof(*pass->checkpoints)});
	} else {
		free(pass->checkpoints);
		/* The bytes can come back through a mapping, with no change to the times. */
		pass->finished.stat_hash = 0;
	}
	pass->checkpoints = NULL;
}

static void finish_slice(struct job *job)
{
	struct pass *pass = (struct pass *)job;

	pass->busy = false;
	pass->awaited = clock_now();
	if (pass->error || pass->done == pass->current.size)
		conclude(pass);
	channel_wake(pass->view);
}

static void clear(struct pass *pass)
{
	free(pass->path);
	free(pass->checkpoints);
	*pass = (struct pass){0};
}

/* NULL while all are in use. */
static struct pass *find_pass(struct view *view, const struct hashing_request *request)
{
	struct pass *spare = NULL;

	if (!view->passes)
		view->passes = xcalloc(1, sizeof(*view->passes));
	for (struct pass *pass = view->passes->all; pass < view->passes->all + PASS_LIMIT; pass++) {
		if (text_equal(pass->path, request->path) && digest_equal(&pass->approved, request->approved))
			return pass;
		if (!pass->busy && (!pass->awaited || clock_now() - pass->awaited > ABANDONED_AFTER) &&
		    (!spare || pass->current.started < spare->current.started))
			spare = pass;
	}
	if (spare) {
		clear(spare);
		*spare = (struct pass){{run_slice, finish_slice}, view, xstrdup(request->path), *request->approved};
	}
	return spare;
}

static bool answers(const struct subject *subject, const struct hashing_request *request)
{
	return subject->started &&
	       (subject->started >= request->since || (subject->stat_hash && subject->stat_hash == request->stat_hash));
}

static bool has_result(struct view *view, const struct pass *pass, const struct hashing_request *request)
{
	if (pass->result == 0)
		return answers(&pass->finished, request) && approved_find(view, request->approved);
	return request->since ? answers(&pass->finished, request) : clock_now() - pass->finished_at < ABANDONED_AFTER;
}

/* Takes over `fd`. */
static void submit(struct pass *pass, const struct hashing_request *request, int fd)
{
	/* Others may wait for one that is under way, so it is not begun again for a newer request. */
	if (!pass->checkpoints ||
	    (!answers(&pass->current, request) && clock_now() - pass->awaited > ABANDONED_AFTER)) {
		free(pass->checkpoints);
		pass->checkpoints = xcalloc(checkpoint_count(request->size), sizeof(*pass->checkpoints));
		digest_stream_start(pass->checkpoints);
		pass->current = (struct subject){request->size, request->stat_hash, clock_now()};
		pass->done = 0;
		pass->error = 0;
	}
	pass->fd = fd;
	pass->busy = true;
	jobs_submit(pass->view->jobs, &pass->job);
}

int hashing_verify(struct view *view, struct hashing_request *request)
{
	/* Each slice opens the path anew. It does not matter which file the bytes come from, only what they are. */
	_cleanup_close_ int fd = host_open_path(&view->host, false, request->path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	struct pass *pass;

	if (fd < 0)
		return fd;
	pass = find_pass(view, request);
	if (pass && has_result(view, pass, request)) {
		pass->awaited = pass->checkpoints ? pass->awaited : 0;
		request->size = pass->finished.size;
		request->stat_hash = pass->finished.stat_hash;
		return pass->result;
	}
	if (!channel_park(view, !pass))
		return -EAGAIN;
	if (pass && !pass->busy)
		submit(pass, request, take_fd(&fd));
	return -EINPROGRESS;
}

void hashing_detach(struct view *view)
{
	for (size_t i = 0; view->passes && i < PASS_LIMIT; i++)
		clear(&view->passes->all[i]);
	free(TAKE(view->passes));
}
