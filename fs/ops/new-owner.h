/* Giving a new file to the process that asked for it. Only a server that runs as root has to. */
#pragma once

#include "ops/ops.h"

void new_owner_set(fuse_req_t req, int dir_fd, int fd);
/*
 * For what cannot be made and opened in one call. Another process may have put something else at the name since, and
 * that keeps its owner. `began` is the wall clock's time before the call.
 */
void new_owner_set_at(fuse_req_t req, int dir_fd, const char *name, mode_t type, int64_t began);
