/*
 * A worker's side of the record. view->recorder is NULL unless the policy has "record", and every hook then returns at
 * once. All that it knows is read from the logs when a worker starts, so a worker may die at any moment.
 */
#pragma once

#include "nodes/view.h"
#include "record/index.h"
#include "record/log.h"

/* What is known of a file, by its file_state_key(), or of a path. */
enum {
	KNOWN_MADE = 1,
	KNOWN_LINKED = 2,
	KNOWN_COPIED = 4,
	KNOWN_READ = 8,
	KNOWN_GRANT = 16,
	KNOWN_RESTORED = 32, /* by `undo`, which makes its copy void */
};

struct recorder {
	bool reads, changes;
	int reads_fd, changes_fd, originals_fd; /* or a negative errno, with which all that needs them fails */
	struct buffer entries;                  /* for the log of changes, and not written yet */
	struct index known;
	uint64_t seed, saved_bytes, last_original;
	uint64_t looks; /* at the host, so far */
};

void recorder_attach(struct view *view, const struct spec *spec);
void recorder_detach(struct view *view);
/* For a view that has ended, and has no worker: notes the files that are still open. */
void recorder_end(const struct shared *shared, const struct spec *spec);

/* Call it for each entry that is in a log. */
void recorder_learn(struct recorder *recorder, const struct entry *entry);
uint64_t recorder_knows_file(const struct recorder *recorder, const struct file_state *state);
uint64_t recorder_knows_path(const struct recorder *recorder, const char *path);
/* The entry for closing a handle that may have written, without its state. */
bool recorder_describe_close(const struct shared *shared, int fd, struct entry *ret);
