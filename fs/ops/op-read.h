/* What op-read.c shares with the other operations. */
#pragma once

#include "ops/ops.h"

void reads_attach(struct view *view);
void reads_detach(struct view *view);
void reads_release_memory(struct view *view);

/* ops_target() for reading content, which is recorded. Returns a descriptor to read from, which the caller must not
 * close. */
int ops_content_fd(fuse_req_t req, fuse_ino_t id, const struct fuse_file_info *file, struct target *ret);
