/*
 * Whether a request may start while others are suspended. One file or filesystem that hangs must not take all threads,
 * a path must not be used while the host has renamed it and the nodes do not say so yet, and the requests for one
 * file's locks take turns.
 */
#pragma once

#include <linux/fuse.h>

#include "nodes/view.h"

/* Also tells the task what it is about. */
bool admission_check(struct view *view, const struct fuse_in_header *request);
