#include "server/lifecycle.h"

#include <fcntl.h>
#include <malloc.h>

#include "base/alloc.h"
#include "cache/approved.h"
#include "cache/lifetime.h"
#include "cache/listing.h"
#include "cache/notices.h"
#include "cache/prefetch.h"
#include "cache/refresh.h"
#include "cache/watch.h"
#include "channel/channel.h"
#include "channel/jobs.h"
#include "channel/relay.h"
#include "nodes/descriptors.h"
#include "nodes/locate.h"
#include "nodes/refusals.h"
#include "ops/op-read.h"
#include "ops/table.h"
#include "record/recorder.h"

struct view *view_new(struct shared *shared, const struct spec *spec)
{
	struct view *view = xcalloc(1, sizeof(*view));
	bool takeover = shared->node_count;
	struct fuse_lowlevel_ops ops;
	struct stat root;

	view->shared = shared;
	shared->suspended = 0;
	host_attach(spec, &view->host);
	view->jobs = jobs_new();
	if (view->host.root_fd < 0 || fstat(view->host.root_fd, &root) < 0 || !view->jobs)
		alloc_fail();
	view->root_device = root.st_dev;
	view->writable = spec_mounts_writable(spec);
	view->kernel_checks_modes = spec_kernel_checks_modes(spec);
	view->serves_any_user = geteuid() == 0 && (spec->shared || spec->wrap);
	nodes_attach(&view->nodes, shared);
	view->refusals = refusals_new(shared);
	locate_attach(view);
	descriptors_attach(view);
	listings_attach(view);
	notices_attach(view);
	suspects_attach(view);
	refresh_attach(view);
	watch_attach(view);
	eviction_attach(view);
	prefetch_attach(view);
	ops_attach(view);
	recorder_attach(view, spec);
	refresh_rules(view, spec);
	/* The last worker may have read events that it never acted on. */
	if (takeover)
		suspect_all(view, SUSPECT_EVENTS_LOST);
	ops = ops_table(view);
	channel_attach(view, &ops);
	return view;
}

void view_free(struct view *view)
{
	jobs_free(view->jobs);
	channel_detach(view);
	recorder_detach(view);
	ops_detach(view);
	approved_detach(view);
	prefetch_detach(view);
	eviction_detach(view);
	watch_detach(view);
	refresh_detach(view);
	suspects_detach(view);
	notices_detach(view);
	listings_detach(view);
	descriptors_detach(view);
	locate_detach(view);
	refusals_free(view->refusals);
	nodes_clear(&view->nodes);
	rules_free(view->rules);
	host_detach(&view->host);
	free(view->log_error);
	free(view);
}

static void close_descriptors(struct view *view)
{
	uint64_t device;

	for (int fd; (fd = descriptors_take_closed(view, &device)) >= 0;) {
		relay_begin_task(TASK_CLOSE);
		task_self.device = device;
		close(fd);
		relay_end_task(view);
	}
}

int view_serve_request(struct view *view)
{
	int r;

	/* Before the request is read, so that it is not the one to wait if this does. */
	if (!view->rules->all_watched) {
		relay_begin_task(TASK_UPKEEP);
		refresh_poll(view);
		relay_end_task(view);
	}
	r = channel_serve(view);
	close_descriptors(view);
	return r;
}

int64_t view_run_due_work(struct view *view)
{
	uint64_t suspensions = view->suspensions;
	int64_t due = channel_resume(view);

	relay_begin_task(TASK_UPKEEP);
	due = clock_earliest(due, refresh_step(view));
	eviction_step(view);
	relay_end_task(view);
	due = clock_earliest(due, channel_retry(view));
	due = clock_earliest(due, locate_close_shortcut(view));
	close_descriptors(view);
	notices_send(view);
	/* If other tasks have run in between, they may have left more. */
	return view->suspensions == suspensions && !suspects_pending(view) ? due : clock_now();
}

void view_release_memory(struct view *view, bool with_listings)
{
	channel_release_memory(view);
	reads_release_memory(view);
	if (with_listings) {
		listing_drop(view, NULL);
		approved_release_memory(view);
	}
	prefetch_release_memory(view);
	malloc_trim(0);
}
