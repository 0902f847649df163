/* A file that the rules are made from and follow while a session runs: the manifest, or the list of digests. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

#define LIVE_FILE_SIZE_LIMIT ((size_t)16 << 20)

enum live_file_state {
	LIVE_FILE_NONE, /* the policy names none */
	LIVE_FILE_OK,
	LIVE_FILE_MISSING,
	LIVE_FILE_UNREADABLE,
	LIVE_FILE_CORRUPT,
	LIVE_FILE_WRITABLE, /* by a session. Only the list of digests can be. */
};

struct live_file {
	enum live_file_state state;
	char *cause;        /* why it is not ok */
	uint64_t stat_hash; /* host_stat_hash() of the file that was read, or 0 */
	bool racy;          /* host_stat_is_racy(): the file may have changed since, yet have the same hash */
	bool linked;        /* it has another hard link */
};

/* `path` has no link in it. Returns whether the state is now ok. */
bool live_file_read(const char *path, struct live_file *file, struct buffer *out);
/* Takes over `cause`. Returns false. */
bool live_file_fail(struct live_file *file, enum live_file_state state, char *cause);
const char *live_file_state_name(enum live_file_state state);
