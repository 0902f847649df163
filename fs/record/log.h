/*
 * The files of a session's record: the logs `reads` and `changes`, and the directory `originals`.
 *
 * A log is only appended to, by one process at a time. It holds observations, not operations, so a request that is
 * served twice does no harm. An entry that a kill or a full disk has cut short fails its checksum, and is passed over.
 */
#pragma once

#include "base/host.h"

#define RECORD_DIRECTORY "records" /* in the state directory, with a directory for each session */
#define RECORD_ORIGINALS "originals"
#define RECORD_READS "reads"
#define RECORD_CHANGES "changes"
/* In each log's first entry. Raise it when an entry's layout or meaning changes, and go on reading the older ones. */
#define RECORD_FORMAT 1

enum entry_kind {
	ENTRY_FORMAT = 1, /* `number` is RECORD_FORMAT */
	ENTRY_READ,
	ENTRY_FOUND,    /* what is there before a change */
	ENTRY_LEFT,     /* what is there after it, or after it has failed */
	ENTRY_MADE,     /* the same, of a file that the change made */
	ENTRY_OPENED,   /* for writing; `number` is the handle's serial */
	ENTRY_CLOSED,   /* that handle */
	ENTRY_MAPPED,   /* the same, but a mapping may outlive it unseen */
	ENTRY_LINKED,   /* the original `number` is another name of the file */
	ENTRY_COPIED,   /* the original `number` is a copy of the file */
	ENTRY_GRANT,    /* `path` is a write grant in which a file may have more names */
	ENTRY_BEGUN,    /* a view has */
	ENTRY_ENDED,    /* and the session has changed nothing since `time` */
	ENTRY_RESTORED, /* by `undo`; `number` is the file, in the order of appearance, that this one stands for */
};

/* A `mode` of 0 means that there is nothing at the path. */
struct file_state {
	uint64_t device, inode;
	int64_t birth; /* of a file: its birth time, or else a hash of its handle, or else 0 */
	int64_t ctime, size, mtime_seconds;
	uint32_t mtime_nanoseconds, mode, uid, gid, links;
	uint32_t kibibytes; /* on the disk */
};

struct entry {
	enum entry_kind kind;
	const char *path; /* empty for a file that has no name in the view */
	struct file_state state;
	uint64_t number;
	int64_t time; /* by the wall clock; 0 in a new entry stands for now */
};

/* A log, mapped for reading. The paths of its entries last as long as it does, but what has been read leaves memory. */
struct log {
	char *data;
	size_t size, at, released;
};

#define _cleanup_log_ _cleanup_(log_unmap)

/* Failures are negative errnos. */
char *record_path(const char *state_dir, const char *session);
/* Like host_stat(), but a name that is missing is no failure. */
int file_state_of(int dir_fd, const char *name, struct file_state *ret);
/* A hash of what tells one file from all others. */
uint64_t file_state_key(const struct file_state *state);
bool file_state_same_size_and_time(const struct file_state *a, const struct file_state *b);

/* Makes an empty log, in the place of any other. */
int log_create(int record_fd, const char *name);
/* Opens one for log_map() and log_write(). */
int log_open(int record_fd, const char *name);
/* -EPROTONOSUPPORT for a later format, and -EBADMSG for what is no log. */
int log_map(int fd, struct log *ret);
bool log_next(struct log *log, struct entry *ret);
void log_unmap(struct log *log);

void log_add(struct buffer *entries, const struct entry *entry);
/* Appends the entries to the file, and empties the buffer. It never suspends a task. */
int log_write(int fd, struct buffer *entries);
/* Both steps, for one entry. */
int log_append(int fd, const struct entry *entry);
