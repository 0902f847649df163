#include "undo/restore.h"

#include <stdio.h>

#include "access/ownership.h"
#include "access/permit.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "record/originals.h"

#define SET_ID_BITS ((uint32_t)(S_ISUID | S_ISGID))

struct step {
	struct survey *survey;
	struct history_name *name;
	const char *last_component;
	int dir_fd, fd; /* `fd` is what is at the name, or negative */
	struct file_state state;
};

static void step_clear(struct step *step)
{
	close_fd(&step->dir_fd);
	close_fd(&step->fd);
}

#define _cleanup_step_ _cleanup_(step_clear)

static int append(struct survey *survey, struct entry entry)
{
	int r;

	entry.time = clock_wall();
	r = log_append(survey->dir.log_fd, &entry);
	if (r == 0)
		history_apply(&survey->history, &entry);
	return r;
}

static int look(struct step *step)
{
	close_fd(&step->fd);
	step->fd = host_open(step->dir_fd, step->last_component, O_PATH | O_NOFOLLOW);
	return file_state_of(step->fd, "", &step->state);
}

static uint32_t file_at(const struct step *step)
{
	if (!step->state.mode || S_ISDIR(step->state.mode))
		return 0;
	return history_find_file(&step->survey->history, &step->state, step->name->file);
}

static int step_begin(struct survey *survey, struct history_name *name, struct step *ret)
{
	int r;

	*ret = (struct step){survey, name, path_name(name->path), survey_open_parent(survey, name->path), -1};
	r = ret->dir_fd < 0 ? ret->dir_fd : look(ret);
	if (r < 0)
		return r;
	if ((ret->state.mode & S_IFMT) != (name->mode & S_IFMT) || file_at(ret) != name->file)
		return -ESTALE;
	return append(survey, (struct entry){ENTRY_FOUND, name->path, ret->state});
}

/* Passes `result` on. If that is a success, `restored` is the file that the name now has as it first was, or 0. */
static int step_end(struct step *step, int result, enum entry_kind kind, uint32_t restored)
{
	struct history_name *name = step->name;
	int r = look(step);

	/* A file that is half written stays marked as changing, so that the next `undo` takes it for its own. */
	if (r == 0 && (result == 0 || !restored))
		r = append(step->survey,
			   (struct entry){result < 0 ? ENTRY_LEFT : kind, name->path, step->state, restored});
	name->mode = step->state.mode;
	name->file = file_at(step);
	survey_note_holder(step->survey, name);
	return result < 0 ? result : r;
}

static int set_mode(int fd, uint32_t mode)
{
	return negative_errno(chmod(file_fd_path(fd).text, mode & ALLPERMS));
}

/* Changes only what differs, since a user may write a file that they do not own. `fd` is no link's target. */
static int set_attributes(int fd, const struct file_state *wanted)
{
	const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {wanted->mtime_seconds, wanted->mtime_nanoseconds}};
	uint32_t mode = wanted->mode;
	struct file_state now;
	int r = file_state_of(fd, "", &now);

	if (r < 0 || (now.mode & S_IFMT) != (mode & S_IFMT))
		return r < 0 ? r : -ESTALE;
	/* Where the owner cannot be put back, the file is the user's, and must not run with their rights. */
	if ((now.uid != wanted->uid || now.gid != wanted->gid) &&
	    (fchownat(fd, "", wanted->uid, wanted->gid, AT_EMPTY_PATH) < 0) && !S_ISDIR(mode))
		mode &= ~SET_ID_BITS;
	if (!S_ISLNK(mode) && (now.mode != mode || (mode & SET_ID_BITS)))
		r = set_mode(fd, mode);
	if (r == 0 && utimensat(fd, "", times, AT_EMPTY_PATH) < 0 && errno != EPERM)
		r = -errno;
	return r;
}

int restore_note(struct survey *survey, struct history_name *name)
{
	_cleanup_step_ struct step step;
	int r = step_begin(survey, name, &step);

	return r < 0 ? r : step_end(&step, 0, ENTRY_LEFT, 0);
}

int restore_unlock(struct survey *survey, struct history_name *name)
{
	_cleanup_step_ struct step step;
	int r = step_begin(survey, name, &step);

	return r < 0 ? r : step_end(&step, set_mode(step.fd, step.state.mode | S_IRWXU), ENTRY_LEFT, 0);
}

/* Another session may hold the file open for writing, so set-id bits go only on a new one. */
static bool needs_new_file(const struct history_file *file)
{
	return file->changed && file->copy && S_ISREG(file->first.mode) && mode_is_set_id(file->first.mode);
}

static int save(const struct step *step, const struct history_file *file)
{
	struct entry entry = {ENTRY_LINKED, "", step->state, (uint64_t)clock_wall()};
	struct original_name name = original_name(entry.number);
	int originals_fd = step->survey->originals_fd, r;

	if (!file || !file->wanted || file->link || (file->copy && step->state.links == 1) ||
	    (survey_is_in_place(step->survey, step->name->file) && !needs_new_file(file)))
		return 0;
	r = original_link(step->fd, originals_fd, name.text);
	if (r < 0 && file->copy)
		return 0;
	if (r < 0) {
		entry.kind = ENTRY_COPIED;
		r = original_copy(step->fd, &step->state, originals_fd, name.text);
	}
	return r < 0 ? r : append(step->survey, entry);
}

int restore_clear(struct survey *survey, struct history_name *name)
{
	_cleanup_step_ struct step step = {.dir_fd = -1, .fd = -1};
	uint32_t original = history_original(&survey->history, name);
	int r;

	if (!name->mode || (S_ISDIR(name->mode) && S_ISDIR(name->first_mode)) ||
	    (original && name->file == original && !needs_new_file(history_file(&survey->history, original))))
		return 0;
	r = step_begin(survey, name, &step);
	if (r < 0)
		return r;
	r = save(&step, history_file(&survey->history, name->file));
	if (r == 0)
		r = negative_errno(unlinkat(step.dir_fd, step.last_component, S_ISDIR(name->mode) ? AT_REMOVEDIR : 0));
	return step_end(&step, r, name->first_mode ? ENTRY_LEFT : ENTRY_RESTORED, 0);
}

int restore_move(struct survey *survey, struct history_name *name)
{
	_cleanup_step_ struct step from = {.dir_fd = -1, .fd = -1}, to = from;
	struct history *history = &survey->history;
	uint32_t original = history_original(history, name);
	const struct history_file *file = history_file(history, original);
	struct history_name *holder = file && file->holder ? &history->names[file->holder - 1] : NULL;
	int r;

	if (!holder || !holder->selected || holder->file != original || survey_is_in_place(survey, original) ||
	    file->stays || needs_new_file(file))
		return 0;
	if (S_ISDIR(name->mode) || survey_holds_original(survey, name))
		return 0;
	r = restore_clear(survey, name);
	if (r == 0)
		r = step_begin(survey, name, &to);
	if (r < 0)
		return r;
	r = step_begin(survey, holder, &from);
	if (r == 0) {
		r = negative_errno(
			renameat2(from.dir_fd, from.last_component, to.dir_fd, to.last_component, RENAME_NOREPLACE));
		r = step_end(&from, r, holder->first_mode ? ENTRY_LEFT : ENTRY_RESTORED, 0);
	}
	return step_end(&to, r, ENTRY_LEFT, 0);
}

static int rewrite(const struct step *step, int original_fd)
{
	_cleanup_close_ int fd = -1;
	int r;

	/* If it is not the user's, the open says so. */
	if (!(step->state.mode & S_IWUSR))
		set_mode(step->fd, step->state.mode | S_IWUSR);
	fd = negative_errno(open(file_fd_path(step->fd).text, O_WRONLY | O_TRUNC | O_NONBLOCK | O_CLOEXEC));
	r = fd < 0 ? fd : original_copy_content(original_fd, fd);
	return r < 0 ? r : negative_errno(fsync(fd));
}

/* In place, so that the file's other names get the original too. */
static int repair(struct step *step, uint32_t number)
{
	struct history_file *file = history_file(&step->survey->history, number);
	_cleanup_close_ int original_fd = -1;
	struct file_state wanted = file->first;
	int r = 0;

	if (!file->changed)
		return 0;
	if (file_at(step) != number)
		return -ESTALE;
	if (file->copy && S_ISREG(wanted.mode)) {
		original_fd = survey_open_original(step->survey, number);
		r = original_fd < 0                              ? original_fd
		    : survey_same_content(step->fd, original_fd) ? 0
								 : rewrite(step, original_fd);
	}
	wanted.mode &= ~SET_ID_BITS | step->state.mode;
	if (r == 0)
		r = set_attributes(step->fd, &wanted);
	file->changed = r < 0;
	return r;
}

static int link_back(struct step *step, uint32_t number)
{
	const struct history_file *file = history_file(&step->survey->history, number);
	_cleanup_close_ int fd = file->stays || needs_new_file(file) ? -ENOENT : survey_open_file(step->survey, number);

	return fd < 0 ? fd : original_link(fd, step->dir_fd, step->last_component);
}

static int make_copy(struct step *step, uint32_t number)
{
	const struct history_file *file = history_file(&step->survey->history, number);
	_cleanup_close_ int original_fd = survey_open_original(step->survey, number), fd = -1;
	struct file_state wanted = file->first;
	int r = original_fd;

	if (!file->copy || !file->copy_is_set_id)
		wanted.mode &= ~SET_ID_BITS;
	if (r >= 0 && S_ISREG(wanted.mode)) {
		/* By this descriptor throughout, so that a file which is swapped in gets no owner and no mode. */
		fd = negative_errno(
			openat(step->dir_fd, step->last_component, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
		r = fd < 0 ? fd : original_copy_content(original_fd, fd);
		r = r < 0 ? r : negative_errno(fsync(fd));
	} else if (r >= 0) {
		r = original_copy(original_fd, &wanted, step->dir_fd, step->last_component);
		r = fd = r < 0 ? r : host_open(step->dir_fd, step->last_component, O_PATH | O_NOFOLLOW);
	}
	return r < 0 ? r : set_attributes(fd, &wanted);
}

int restore_fill(struct survey *survey, struct history_name *name)
{
	_cleanup_step_ struct step step = {.dir_fd = -1, .fd = -1};
	uint32_t original = name->file ? name->file : history_original(&survey->history, name);
	int r;

	if (!name->first_mode || S_ISDIR(name->mode))
		return 0;
	r = step_begin(survey, name, &step);
	if (r < 0)
		return r;
	if (S_ISDIR(name->first_mode))
		return step_end(&step, negative_errno(mkdirat(step.dir_fd, step.last_component, 0700)), ENTRY_LEFT, 0);
	if (!name->file && link_back(&step, original) < 0)
		return step_end(&step, make_copy(&step, original), ENTRY_RESTORED, original);
	r = look(&step);
	if (r == 0 && !name->file)
		r = append(survey, (struct entry){ENTRY_LEFT, name->path, step.state});
	if (r == 0 && !name->file)
		r = append(survey, (struct entry){ENTRY_FOUND, name->path, step.state});
	return step_end(&step, r < 0 ? r : repair(&step, original), ENTRY_RESTORED, original);
}

int restore_directory(struct survey *survey, struct history_name *name, uint32_t mode)
{
	_cleanup_step_ struct step step;
	struct file_state wanted = {.mode = mode,
				    .uid = name->uid,
				    .gid = name->gid,
				    .mtime_seconds = name->mtime_seconds,
				    .mtime_nanoseconds = name->mtime_nanoseconds};
	int r = step_begin(survey, name, &step);

	if (r < 0)
		return r;
	r = name->selected ? set_attributes(step.fd, &wanted) : set_mode(step.fd, mode);
	return step_end(&step, r, name->selected ? ENTRY_RESTORED : ENTRY_LEFT, 0);
}
