/* state.db. A file that is corrupt, or newer than this program, is refused and left as it is. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct store;

#define _cleanup_store_ _cleanup_(store_closep)

/* Creates state.db, or migrates it to the current schema. The directory must exist. */
int store_open(const char *state_dir, struct store **ret_store, struct error *err);
/* Opens an existing state.db for reading. Neither creates nor migrates it, and waits only briefly for a lock. */
int store_open_existing(const char *state_dir, struct store **ret_store, struct error *err);
/*
 * Closing waits for the disk twice to move the write-ahead log into state.db, and the next writer twice to start a new
 * one. After this call a short log stays, unless this connection has migrated or made a durable change.
 */
void store_defer_checkpoint(struct store *store);
void store_release_memory(struct store *store);
void store_close(struct store *store);

static inline void store_closep(struct store **store)
{
	store_close(*store);
	*store = NULL;
}

/* Takes the write lock. A `durable` transaction is on disk when it has ended; others survive all but a power cut. */
int store_begin(struct store *store, bool durable, struct error *err);
/* Commits if `result` is not negative, else rolls back. Returns `result`, or the failure to commit. */
int store_end(struct store *store, int result, struct error *err);

/* Tests that state.db can be written, with a durable write that changes nothing. */
int store_check_writable(struct store *store, struct error *err);
/* Runs PRAGMA quick_check, which reads every page. */
int store_verify(struct store *store, struct error *err);
int store_version(void);
