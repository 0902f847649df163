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
	bool outrun;     /* the store changed again while it was read */
	/*
	 * For "rows" without an error, an object of lists. "left_out": {type, name, state, cause} for what is omitted
	 * or empty. "absent": those of "tables" that the store lacks, which the orchestrator may make later. "ignored":
	 * those that are never copied. "unindexed": {table, column, needs_binary} for each selection that reads a whole
	 * table; the last says that an index must have COLLATE BINARY.
	 */
	json_t *report;
};

/* A number that changes with every commit to the store, or 0 if it is unreadable or its stat data is racy. */
uint64_t projection_store_version(const char *path);
/* `path` has no link in it. `settings` is the policy's "session_db". It may wait for the store's lock. */
void projection_build(const char *path, const json_t *settings, const char *session, int previous_fd,
		      struct projected *ret);
void projected_clear(struct projected *projected);

/* The "member" mode. Returns 0, or -1 with a cause. */
int projection_member(const char *path, const char *session, struct buffer *out, char **ret_cause);
/* The "rows" mode. Returns 0, or -1 with a cause. `immutable`: read without locks, as SQLite's immutable=1. */
int projection_rows(const char *path, bool immutable, json_t *tables, const char *session, struct buffer *out,
		    struct projected *ret);
