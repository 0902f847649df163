/*
 * The session's locks, as locks on the host's files. Each owner has a descriptor of its own for each file, with open
 * file description locks on it: those conflict with one another as well as with the host's, and outlive a worker.
 *
 * Without passthrough the two sides cannot share the pages of SQLite's -shm file. So for as long as the session holds
 * any lock on its private database, a guard holds all of SQLite's lock bytes on the host, and the session's own
 * processes take their locks on a shadow file.
 */
#pragma once

#include "ops/ops.h"

enum db_part {
	DB_PART_NONE,
	DB_PART_MAIN,
	DB_PART_SHM,
	DB_PART_JOURNAL
};

/* Which of the private database's files this is. */
enum db_part locks_db_part(const struct target *target);

/* The owner has closed a descriptor of the file, which ends its POSIX locks. */
void locks_release_owner(struct view *view, struct node *node, uint64_t owner);
/* The open file is gone, and with it every lock that was taken through it. */
void locks_release_file(struct view *view, struct node *node, uint32_t serial);
