#include "server/lifecycle.h"

#include <fcntl.h>
#include <malloc.h>

#include "base/alloc.h"
#include "cache/lifetime.h"
#include "cache/listing.h"
#include "cache/notices.h"
#include "cache/prefetch.h"
#include "cache/refresh.h"
#include "cache/watch.h"
#include "channel/channel.h"
#include "channel/jobs.h"
#include "nodes/descriptors.h"
#include "nodes/locate.h"
#include "nodes/refusals.h"
#include "ops/op-read.h"
#include "ops/table.h"

struct view *view_new(struct shared *shared, const struct spec *spec)
{
	struct view *view = xcalloc(1, sizeof(*view));
	bool takeover = shared->node_count;
	struct fuse_lowlevel_ops ops;
	struct stat root;

	view->shared = shared;
	host_attach(spec, &view->host);
	view->jobs = jobs_new();
	if (view->host.root_fd < 0 || fstat(view->host.root_fd, &root) < 0 || !view->jobs)
		alloc_fail();
	view->root_device = root.st_dev;
	view->writable = spec_mounts_writable(spec);
	view->kernel_checks_modes = spec_kernel_checks_modes(spec);
	view->serves_any_user = geteuid() == 0 && spec->shared;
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
	ops_detach(view);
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

int64_t view_run_due_work(struct view *view)
{
	int64_t refresh_at = refresh_step(view), retry_at = channel_retry(view);

	eviction_step(view);
	notices_send(view);
	return !refresh_at || (retry_at && retry_at < refresh_at) ? retry_at : refresh_at;
}

void view_release_memory(struct view *view)
{
	reads_release_memory(view);
	listing_drop(view, NULL);
	prefetch_release_memory(view);
	malloc_trim(0);
}
