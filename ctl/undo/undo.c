#include "undo/undo.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "undo/conflicts.h"
#include "undo/restore.h"

#define PASSES 4

struct undo {
	struct survey *survey;
	struct strings *kept, failures;
	uint32_t *locked_modes; /* by name: the mode of a directory that was unlocked, or 0 */
	size_t steps;
	int64_t progress_due;
	bool progress_shown;
};

static int fail_with_conflicts(const struct strings *paths, struct error *err)
{
	json_t *list = json_array();

	for (size_t i = 0; i < paths->count; i++)
		json_array_append_new(list, json_text(paths->items[i]));
	if (paths->count == 1)
		error_set(err, ERR_UNDO_CONFLICT, "someone else has changed %s since the session did", paths->items[0]);
	else
		error_set(err, ERR_UNDO_CONFLICT, "someone else has changed %zu paths since the session did",
			  paths->count);
	error_detail(err, "details", list);
	return -1;
}

int undo_check(const struct survey *survey, struct error *err)
{
	_cleanup_strings_ struct strings paths = {0};

	conflicts_find(survey, &paths);
	return paths.count ? fail_with_conflicts(&paths, err) : 0;
}

static void show_progress(struct undo *undo)
{
	size_t percent = ++undo->steps * 100 / (PASSES * undo->survey->history.name_count);
	bool on_terminal;

	if (clock_now() < undo->progress_due)
		return;
	on_terminal = isatty(STDERR_FILENO);
	fprintf(stderr, "isoctl: undoing: %zu%%%c", percent, on_terminal ? '\r' : '\n');
	undo->progress_shown = on_terminal;
	undo->progress_due = clock_now() + (on_terminal ? SECOND / 5 : 5 * SECOND);
}

/* A name whose step has failed gets no further one. */
static void note(struct undo *undo, struct history_name *name, int result)
{
	if (result >= 0)
		return;
	name->selected = false;
	if (result == -ENOTEMPTY && !name->first_mode)
		strings_add(undo->kept, name->path);
	else
		strings_push(&undo->failures,
			     xasprintf("%s: %s", name->path,
				       result == -ESTALE ? "it has just been changed" : strerror(-result)));
}

/* The session may have taken its own rights to a directory. Returns whether it has unlocked any. */
static bool unlock_directories(struct undo *undo)
{
	struct survey *survey = undo->survey;
	bool unlocked = false;

	for (struct history_name **at = survey->sorted; geteuid() != 0 && *at; at++) {
		uint32_t mode = (*at)->mode;

		if (S_ISDIR(mode) && (mode & S_IRWXU) != S_IRWXU && !undo->locked_modes[*at - survey->history.names] &&
		    restore_unlock(survey, *at) == 0) {
			undo->locked_modes[*at - survey->history.names] = mode;
			unlocked = true;
		}
	}
	return unlocked;
}

static void finish_directories(struct undo *undo, bool restores)
{
	struct survey *survey = undo->survey;

	for (size_t i = survey->history.name_count; i--; show_progress(undo)) {
		struct history_name *name = survey->sorted[i];
		uint32_t locked = undo->locked_modes[name - survey->history.names];

		name->selected = restores && name->selected && S_ISDIR(name->first_mode);
		if (S_ISDIR(name->mode) && (name->selected || locked))
			note(undo, name, restore_directory(survey, name, name->selected ? name->first_mode : locked));
	}
}

/*
 * A rename needs no room and no right to the file, and keeps all of its attributes. Where it cannot be done, the passes
 * that follow save the file and put it back, and report what fails.
 */
static void move_names(struct undo *undo)
{
	for (struct history_name **at = undo->survey->sorted; *at; at++, show_progress(undo)) {
		struct history_name *name = *at;

		if (!name->selected)
			continue;
		if (!S_ISDIR(name->first_mode))
			restore_move(undo->survey, name);
		else if (!survey_holds_original(undo->survey, name) && restore_clear(undo->survey, name) == 0)
			restore_fill(undo->survey, name);
	}
}

/*
 * An editor saves by replacing a file. If the session had only renamed that one, the original is gone, and what has
 * replaced it goes back instead of being removed.
 */
static void adopt_replacement(struct survey *survey, const struct history_name *name)
{
	struct history *history = &survey->history;
	struct history_file *lost = history_file(history, history_original(history, name));

	for (uint32_t number = lost->replaced_by; number; number = history_file(history, number)->replaced_by) {
		struct history_file *file = history_file(history, number);
		_cleanup_close_ int fd = survey_open_original(survey, number);

		if (!file->wanted && fd >= 0) {
			lost->successor = number;
			file->wanted = true;
			return;
		}
	}
}

static void keep_what_is_left_of_lost_originals(struct undo *undo)
{
	struct survey *survey = undo->survey;

	for (struct history_name **at = survey->sorted; *at; at++)
		if ((*at)->selected && (*at)->mode && !S_ISDIR((*at)->mode) && !(*at)->file)
			note(undo, *at, restore_note(survey, *at));
	for (struct history_name **at = survey->sorted; *at; at++) {
		if (!conflicts_is_lost(survey, *at))
			continue;
		adopt_replacement(survey, *at);
		if ((*at)->selected && conflicts_is_lost(survey, *at)) {
			strings_add(undo->kept, (*at)->path);
			(*at)->selected = false;
		}
	}
}

static void restore_names(struct undo *undo)
{
	struct survey *survey = undo->survey;
	struct history *history = &survey->history;

	keep_what_is_left_of_lost_originals(undo);
	move_names(undo);
	for (size_t i = history->name_count; i--; show_progress(undo))
		if (survey->sorted[i]->selected)
			note(undo, survey->sorted[i], restore_clear(survey, survey->sorted[i]));
	for (size_t i = 0; i < history->name_count; i++)
		survey_note_holder(survey, &history->names[i]);
	for (size_t i = 0; i < history->name_count; i++, show_progress(undo))
		if (survey->sorted[i]->selected)
			note(undo, survey->sorted[i], restore_fill(survey, survey->sorted[i]));
}

int undo_apply(struct survey *survey, bool force, struct strings *out_kept, struct error *err)
{
	_cleanup_free_ uint32_t *locked_modes = xcalloc(survey->history.name_count + 1, sizeof(*locked_modes));
	struct undo undo = {survey, out_kept, .locked_modes = locked_modes, .progress_due = clock_now() + SECOND};
	int r = 0;

	/* What was out of reach has not been checked yet. */
	if (unlock_directories(&undo)) {
		do
			survey_refresh(survey);
		while (unlock_directories(&undo));
		r = force ? 0 : undo_check(survey, err);
	}
	if (r == 0)
		restore_names(&undo);
	finish_directories(&undo, r == 0);
	if (undo.progress_shown)
		fputs("\033[K", stderr);
	if (r == 0 && undo.failures.count) {
		json_t *list = json_array();

		for (size_t i = 0; i < undo.failures.count; i++)
			json_array_append_new(list, json_text(undo.failures.items[i]));
		error_set(err, ERR_IO_FAILED, "not every path could be put back: %s", undo.failures.items[0]);
		error_detail(err, "details", list);
		r = error_hint(err, "the rest is undone, and the record is kept; remove the cause, and run undo again");
	} else if (r == 0 && !force && out_kept->count) {
		r = fail_with_conflicts(out_kept, err);
	}
	strings_free(&undo.failures);
	return r;
}
