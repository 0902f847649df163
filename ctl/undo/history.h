/*
 * What a log of changes comes to: for each path, and for each file, how it was first found and how it was last left.
 * Names and files are kept apart, so a file that was renamed or has several names is still one file. A directory is
 * only a name with a mode. Nothing here does I/O.
 */
#pragma once

#include "record/index.h"
#include "record/log.h"

/* Files and names are referred to by numbers from 1; 0 is none. */
struct history_file {
	struct file_state first, last; /* last.ctime is 0 if it is unknown */
	uint64_t link, copy;           /* its originals, or 0 */
	uint32_t successor;            /* the copy that `undo` has made to stand for it */
	uint32_t replaced_by;          /* a later file that someone else has put in its place */
	uint32_t opens;                /* handles that can write */
	uint32_t changing_in;          /* the run in which a change began that was not seen to end, or 0 */
	uint32_t mapped_in;            /* the run in which a mapping could write to it unseen, or 0 */
	bool made;                     /* by the session */
	bool is_new;                   /* it was made, or came from a private path */
	bool written;                  /* it may differ from its copy */
	bool copy_is_set_id;
	bool foreign; /* someone else changed it between two of the session's changes */

	/* From survey.h. */
	uint32_t holder; /* a name that has it now */
	bool wanted;     /* some name had it at first */
	bool changed;    /* by the session */
	bool as_left;    /* nobody else has changed it */
	bool stays;      /* a name that the session gave it is not being undone */
};

struct history_name {
	const char *path;
	int64_t mtime_seconds; /* these four are for a directory, as it first was */
	uint32_t mtime_nanoseconds, uid, gid;
	uint32_t first_mode, last_mode; /* 0 for nothing there */
	uint32_t first_file, last_file;
	uint32_t changing_in;
	bool foreign;

	/* From survey.h. */
	uint32_t mode, file; /* now. `file` is 0 for one that the history does not know. */
	bool changed, as_left;
	bool unreachable; /* it is taken to be as it was left */
	bool selected;    /* for `undo` */
};

struct history {
	struct history_file *files;
	struct history_name *names;
	size_t file_count, name_count;
	struct index files_by_inode, names_by_path, files_by_handle;
	int64_t *run_ends;
	size_t run_count;
	struct strings grants, paths;
	uint32_t last_unnamed; /* the file that the change at hand has last taken a name from */
	int64_t last_time;     /* of the last entry */
};

void history_clear(struct history *history);
void history_apply(struct history *history, const struct entry *entry);

static inline struct history_file *history_file(const struct history *history, uint32_t number)
{
	return number ? &history->files[number - 1] : NULL;
}

struct history_name *history_find_name(const struct history *history, const char *path);
/* Adds another name of a file, which the session never used. */
void history_add_link(struct history *history, const char *path, uint32_t file);
/* The number of the file with that state, or 0. `likely` is tried first, and may have moved to another device number.
 */
uint32_t history_find_file(const struct history *history, const struct file_state *state, uint32_t likely);
/* The file that the name had at first, or the one that stands for it. */
uint32_t history_original(const struct history *history, const struct history_name *name);

/* Whether the log ends in the middle of a change to the name or its file. With no view open, that is one of `undo`. */
bool history_name_is_interrupted(const struct history *history, const struct history_name *name);
/* Whether the session has changed it. `now` may be NULL. */
bool history_file_is_changed(const struct history *history, const struct history_file *file,
			     const struct file_state *now);
bool history_name_is_changed(const struct history *history, const struct history_name *name);
/* Whether what is there now is the session's doing. */
bool history_file_is_as_left(const struct history *history, const struct history_file *file,
			     const struct file_state *now);
bool history_name_is_as_left(const struct history *history, const struct history_name *name,
			     const struct file_state *now);
