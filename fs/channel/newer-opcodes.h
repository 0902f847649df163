/*
 * FUSE_TMPFILE (Linux 6.1) and FUSE_STATX (Linux 6.6), which libfuse 3.14 does not know. Their requests start like
 * those of FUSE_CREATE and FUSE_GETATTR, so libfuse is given them as such, and the operation asks channel_opcode().
 */
#pragma once

#include <fuse_lowlevel.h>
#include <linux/fuse.h>

#define OPCODE_TMPFILE 51
#define OPCODE_STATX 52

struct older_request {
	struct fuse_in_header header;
	char body[64];
};

/* Returns `request`, or a copy of it in `room` that has the older opcode. The journal keeps the true one. */
struct fuse_in_header *request_for_libfuse(struct fuse_in_header *request, struct older_request *room);
/* `birth` is NULL where there is none. */
void reply_statx(fuse_req_t req, const struct stat *st, const struct timespec *birth, double timeout);
