/* All the FUSE operations of a view, for its channel. */
#pragma once

#include <fuse_lowlevel.h>

#include "nodes/view.h"

void ops_attach(struct view *view);
void ops_detach(struct view *view);
struct fuse_lowlevel_ops ops_table(const struct view *view);
