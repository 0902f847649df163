/* One session's part of a store that all sessions share, as a new file that never held a byte of the others'. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

struct projected {
	int fd;          /* a sealed memfd, or -1 */
	bool unchanged;  /* it would equal the previous one, so there is no new descriptor */
	int error;       /* the negative errno for the session */
	char *cause;     /* for the operator; it quotes nothing from the store */
	uint64_t source; /* projection_store_version() from before the store was read */
	/* One of "tables" that the store lacks, or "". That is no error: the orchestrator may make it later. */
	char absent_table[128];
};

/* A number that changes with every commit to the store, or 0 if it is unreadable or its stat data is racy. */
uint64_t projection_store_version(const char *path);
/* `path` has no link in it. `settings` is the policy's "session_db". It may wait for the store's lock. */
void projection_build(const char *path, const json_t *settings, const char *session, int previous_fd,
		      struct projected *ret);

/* The "rows" mode. Returns 0, or -1 with a cause. `immutable`: read without locks, as SQLite's immutable=1. */
int projection_rows(const char *path, bool immutable, const json_t *tables, const char *session, struct buffer *out,
		    struct projected *ret);
