#include "channel/newer-opcodes.h"

#include <string.h>
#include <sys/sysmacros.h>

/* struct fuse_statx_out, whose struct fuse_statx is laid out as struct statx. */
struct statx_reply {
	uint64_t valid_seconds;
	uint32_t valid_nanoseconds, flags;
	uint64_t spare[2];
	struct statx stat;
};

struct fuse_in_header *request_for_libfuse(struct fuse_in_header *request, struct older_request *room)
{
	if ((request->opcode != OPCODE_TMPFILE && request->opcode != OPCODE_STATX) || request->len > sizeof(*room))
		return request;
	memcpy(room, request, request->len);
	room->header.opcode = request->opcode == OPCODE_TMPFILE ? FUSE_CREATE : FUSE_GETATTR;
	return &room->header;
}

static struct statx_timestamp to_timestamp(struct timespec time)
{
	return (struct statx_timestamp){.tv_sec = time.tv_sec, .tv_nsec = (uint32_t)time.tv_nsec};
}

void reply_statx(fuse_req_t req, const struct stat *st, const struct timespec *birth, double timeout)
{
	struct statx_reply reply = {.valid_seconds = (uint64_t)timeout};

	reply.valid_nanoseconds = (uint32_t)((timeout - (double)reply.valid_seconds) * 1e9);
	reply.stat = (struct statx){
		.stx_mask = STATX_BASIC_STATS | (birth ? STATX_BTIME : 0),
		.stx_blksize = (uint32_t)st->st_blksize,
		.stx_nlink = (uint32_t)st->st_nlink,
		.stx_uid = st->st_uid,
		.stx_gid = st->st_gid,
		.stx_mode = (uint16_t)st->st_mode,
		.stx_ino = st->st_ino,
		.stx_size = (uint64_t)st->st_size,
		.stx_blocks = (uint64_t)st->st_blocks,
		.stx_atime = to_timestamp(st->st_atim),
		.stx_btime = to_timestamp(birth ? *birth : (struct timespec){0}),
		.stx_ctime = to_timestamp(st->st_ctim),
		.stx_mtime = to_timestamp(st->st_mtim),
		.stx_rdev_major = major(st->st_rdev),
		.stx_rdev_minor = minor(st->st_rdev),
	};
	fuse_reply_buf(req, (const char *)&reply, sizeof(reply));
}
