/* FSYNC and FSYNCDIR. They wait for the disk, so they run as jobs. */
#include "ops/op-flush.h"

#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "channel/channel.h"
#include "channel/jobs.h"
#include "nodes/descriptors.h"
#include "nodes/locate.h"
#include "ops/ops.h"
#include "record/changes.h"

/* Each directory that waits to be synced takes a descriptor from the server's reserve. */
#define DIRECTORY_FLUSH_LIMIT 16

struct flushes {
	int directories; /* that wait to be synced */
};

void flushes_attach(struct view *view)
{
	view->flushes = xcalloc(1, sizeof(*view->flushes));
}

void flushes_detach(struct view *view)
{
	free(TAKE(view->flushes));
}

struct flush {
	struct job job;
	struct view *view;
	struct parked *request;
	int fd, result;
	bool data_only, directory;
	int log_fd; /* the record's, or negative */
};

static void run_flush(struct job *job)
{
	struct flush *flush = (struct flush *)job;

	/* A change that outlasts a power cut must be in the record. */
	flush->result = flush->log_fd < 0 ? 0 : negative_errno(fdatasync(flush->log_fd));
	if (flush->result == 0)
		flush->result = negative_errno(flush->data_only ? fdatasync(flush->fd) : fsync(flush->fd));
}

static void finish_flush(struct job *job)
{
	struct flush *flush = (struct flush *)job;

	channel_answer(flush->view, flush->request, flush->result);
	if (flush->directory) {
		close(flush->fd);
		flush->view->flushes->directories--;
	}
	free(flush);
}

/* Takes over a directory's `fd`. A file's is its handle, which the kernel does not release before it has the answer. */
static void start_flush(fuse_req_t req, int fd, bool data_only, bool directory)
{
	struct view *view = fuse_req_userdata(req);
	/* On a server that hangs it would keep a job's thread, of which there are few. Here it can be suspended. */
	bool may_wait = fd >= 0 && !fs_misses_inotify_events(fd) &&
			(!directory || view->flushes->directories < DIRECTORY_FLUSH_LIMIT);
	struct flush flush = {{run_flush, finish_flush},
			      view,
			      may_wait ? channel_park_for_job(view) : NULL,
			      fd,
			      fd,
			      data_only,
			      directory,
			      record_log_fd(view)};

	if (flush.request) {
		view->flushes->directories += directory;
		jobs_submit(view->jobs, memcpy(xcalloc(1, sizeof(flush)), &flush, sizeof(flush)));
		fuse_reply_none(req);
		return;
	}
	if (fd >= 0)
		run_flush(&flush.job);
	if (directory)
		close_fd(&fd);
	ops_reply(req, flush.result);
}

static void op_fsync(fuse_req_t req, _unused_ fuse_ino_t id, int data_only, struct fuse_file_info *file)
{
	int fd = descriptor_of_handle(fuse_req_userdata(req), file->fh);

	/* Without a handle the file is under a read grant, and has nothing of the session's to write. */
	if (fd < 0)
		ops_reply(req, 0);
	else
		start_flush(req, fd, data_only, false);
}

static void op_fsyncdir(fuse_req_t req, fuse_ino_t id, int data_only, _unused_ struct fuse_file_info *file)
{
	struct target target;
	int r = ops_target(req, id, "fsync", NEED_TRAVERSE, &target), fd = -ENOENT;

	if (r == 0 && decision_may_sync_directory(&target.decision))
		fd = locate_open(target.view, target.node, O_RDONLY | O_DIRECTORY);
	if (fd == -ENOENT)
		ops_reply(req, r);
	else
		start_flush(req, fd, data_only, true);
}

void ops_add_flush(struct fuse_lowlevel_ops *ops)
{
	ops->fsync = op_fsync;
	ops->fsyncdir = op_fsyncdir;
}
