/* A session's directory of records (record/log.h), as isoctl makes, opens and removes it. */
#pragma once

#include "record/log.h"
#include "session/session.h"

/* Before a server starts: makes the logs that its policy asks for, unless an earlier run has. */
int record_dir_prepare(const struct spec *spec, struct error *err);
/*
 * Notes the end of a view whose keeper could not. With a `time` of 0 it is taken to have ended with its last entry, so
 * that any later change to a file is a conflict. Needs the session's lock.
 */
void record_dir_end_run(const char *state_dir, const char *id, int64_t time);
int record_dir_remove(const char *state_dir, const char *id, struct error *err);

struct record_dir {
	char *path;
	int fd, log_fd;
	struct log log;
};

#define RECORD_DIR_INIT                                                                                                \
	{                                                                                                              \
		.fd = -1, .log_fd = -1                                                                                 \
	}
#define _cleanup_record_dir_ _cleanup_(record_dir_close)

/* Maps the log `name`; NOT_RECORDED if there is none. `ret` must be closed after a failure too. */
int record_dir_open(const char *state_dir, const char *id, const char *name, struct record_dir *ret, struct error *err);
/* Empties the logs, and removes the originals. */
int record_dir_reset(const struct record_dir *dir, struct error *err);
void record_dir_close(struct record_dir *dir);

/* Says on stderr what no record covers. */
void record_dir_note_gaps(void);
/* Numbers alone, for a bundle: for each log, or null where there is none. */
json_t *record_dir_counts(const char *state_dir, const char *id);
