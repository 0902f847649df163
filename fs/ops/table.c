#include "ops/table.h"

#include "ops/hashing.h"
#include "ops/op-flush.h"
#include "ops/op-read.h"
#include "ops/ops.h"
#include "ops/snapshots.h"

struct fuse_lowlevel_ops ops_table(const struct view *view)
{
	struct fuse_lowlevel_ops ops = {0};

	ops_add_lookup(&ops);
	ops_add_read(&ops);
	ops_add_list(&ops);
	ops_add_xattr(&ops);
	if (view->writable) {
		ops_add_open(&ops);
		ops_add_write(&ops);
		ops_add_flush(&ops);
		ops_add_names(&ops);
		ops_add_rename(&ops);
		ops_add_lock(&ops);
	}
	return ops;
}

void ops_attach(struct view *view)
{
	snapshots_attach(view);
	reads_attach(view);
	flushes_attach(view);
}

void ops_detach(struct view *view)
{
	hashing_detach(view);
	flushes_detach(view);
	reads_detach(view);
	snapshots_detach(view);
}
