/*
 * Files that must never be stale: the manifest, the projection of a shared store, and those in /.isoview. The kernel
 * looks each up every time, and every version is a node of its own that holds its content open.
 */
#pragma once

#include <fuse_lowlevel.h>

#include "nodes/view.h"

void snapshots_attach(struct view *view);
void snapshots_detach(struct view *view);

/* Like attributes_publish(). -EINPROGRESS when the request has been parked until a snapshot is ready. */
int snapshot_publish(struct view *view, struct node *parent, const char *name, const struct decision *decision,
		     pid_t thread, struct view_entry *entry, struct fuse_entry_param *ret);

/*
 * Whether the projection's state can be reported as of `moment`. If not, its making is under way. While another task is
 * held up in checking the store, the last state that is known will do.
 */
bool snapshot_projection_settled(struct view *view, int64_t moment);
/* 0, or the negative errno that a lookup of it gets, with the cause. */
int snapshot_projection_error(const struct view *view, const char **ret_cause);
/* What the projection omits or leaves empty, as a new list. */
json_t *snapshot_projection_left_out(const struct view *view);
/* Every lookup from now on sees the commits made so far. */
void snapshot_sync_projection(struct view *view);
/* The policy has changed what the projection may hold: no snapshot made so far can be read any more. */
void snapshot_reset_projection(struct view *view);
