/*
 * A session's history, laid beside the host as it is now. Every path is opened from the root and through no link, so
 * what lies beneath a link that has taken a directory's place counts as missing.
 */
#pragma once

#include "session/record-dir.h"
#include "undo/history.h"

struct survey {
	struct record_dir dir;
	struct history history;
	struct history_name **sorted; /* every name, with each directory just before all that is beneath it */
	int root_fd, originals_fd;
};

#define SURVEY_INIT                                                                                                    \
	{                                                                                                              \
		RECORD_DIR_INIT, .root_fd = -1, .originals_fd = -1                                                     \
	}
#define _cleanup_survey_ _cleanup_(survey_clear)

/* `ret` must be cleared after a failure too. */
int survey_take(const char *state_dir, const char *id, struct survey *ret, struct error *err);
/* Looks at every name again. */
void survey_refresh(struct survey *survey);
/* Makes the name the holder of its file, unless a name that had the file at first is. */
void survey_note_holder(struct survey *survey, const struct history_name *name);
/* Whether the file's holder had it at first, and has it still. */
bool survey_is_in_place(const struct survey *survey, uint32_t number);
/* Whether the name has a file now that some name had at first. */
bool survey_holds_original(const struct survey *survey, const struct history_name *name);
void survey_clear(struct survey *survey);

/* The S_IFMT bits of what is at the path now, or 0. */
uint32_t survey_type(const struct survey *survey, const char *path);

/* These return an O_PATH descriptor or a negative errno. */
int survey_open(const struct survey *survey, const char *path);
int survey_open_parent(const struct survey *survey, const char *path);
/* The file itself, wherever it is now. */
int survey_open_file(const struct survey *survey, uint32_t number);
/* Something that has the content which the file had at first. */
int survey_open_original(const struct survey *survey, uint32_t number);

/* Whether two files of one type have the same bytes, or the same link text. False if that cannot be told. */
bool survey_same_content(int fd, int other_fd);
