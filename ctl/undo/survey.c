#include "undo/survey.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "record/originals.h"

int survey_open(const struct survey *survey, const char *path)
{
	return host_open(survey->root_fd, path + 1, O_PATH | O_NOFOLLOW);
}

uint32_t survey_type(const struct survey *survey, const char *path)
{
	_cleanup_close_ int fd = survey_open(survey, path);
	struct file_state state;

	file_state_of(fd, "", &state);
	return state.mode & S_IFMT;
}

int survey_open_parent(const struct survey *survey, const char *path)
{
	_cleanup_free_ char *parent = path_parent(path);

	return host_open(survey->root_fd, parent + 1, O_PATH | O_DIRECTORY);
}

static int open_saved(const struct survey *survey, uint64_t original)
{
	if (!original || survey->originals_fd < 0)
		return -ENOENT;
	return host_open(survey->originals_fd, original_name(original).text, O_PATH | O_NOFOLLOW);
}

int survey_open_file(const struct survey *survey, uint32_t number)
{
	const struct history *history = &survey->history;
	const struct history_file *file = history_file(history, number);
	_cleanup_close_ int fd = file->holder ? survey_open(survey, history->names[file->holder - 1].path) : -ENOENT;
	struct file_state state;

	if (file_state_of(fd, "", &state) == 0 && state.mode && history_find_file(history, &state, number) == number)
		return take_fd(&fd);
	/* A file that is out of reach is not gone. */
	return fd == -EACCES && !file->link ? fd : open_saved(survey, file->link);
}

int survey_open_original(const struct survey *survey, uint32_t number)
{
	const struct history_file *file = history_file(&survey->history, number);

	return file->copy ? open_saved(survey, file->copy) : survey_open_file(survey, number);
}

static bool starts_with_bytes(int fd, int other_fd)
{
	_cleanup_close_ int one = open(file_fd_path(fd).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	_cleanup_close_ int other = open(file_fd_path(other_fd).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char bytes[1 << 16], other_bytes[sizeof(bytes)];
	ssize_t got = -1;

	while (one >= 0 && other >= 0 && (got = read(one, bytes, sizeof(bytes))) > 0)
		if (read(other, other_bytes, (size_t)got) != got || memcmp(bytes, other_bytes, (size_t)got) != 0)
			return false;
	return got == 0;
}

/* Whether `fd` has the content of `other_fd` or, unless `whole`, the start of it. */
static bool has_content(int fd, int other_fd, bool whole)
{
	_cleanup_free_ char *text = NULL, *other_text = NULL;
	struct stat one, other;

	if (fd < 0 || other_fd < 0 || fstat(fd, &one) < 0 || fstat(other_fd, &other) < 0 ||
	    (whole && one.st_size != other.st_size) || (one.st_mode & S_IFMT) != (other.st_mode & S_IFMT))
		return false;
	if (one.st_dev == other.st_dev && one.st_ino == other.st_ino)
		return true;
	if (!S_ISLNK(one.st_mode))
		return !S_ISREG(one.st_mode) || starts_with_bytes(fd, other_fd);
	text = file_read_link(fd, "");
	other_text = file_read_link(other_fd, "");
	return text && text_equal(text, other_text);
}

bool survey_same_content(int fd, int other_fd)
{
	return has_content(fd, other_fd, true);
}

bool survey_is_in_place(const struct survey *survey, uint32_t number)
{
	const struct history *history = &survey->history;
	uint32_t holder = history_file(history, number)->holder;
	const struct history_name *name = holder ? &history->names[holder - 1] : NULL;

	return name && !name->unreachable && name->file == number && history_original(history, name) == number;
}

bool survey_holds_original(const struct survey *survey, const struct history_name *name)
{
	return name->file && history_file(&survey->history, name->file)->wanted;
}

void survey_note_holder(struct survey *survey, const struct history_name *name)
{
	if (name->file && !survey_is_in_place(survey, name->file))
		history_file(&survey->history, name->file)->holder = (uint32_t)(name - survey->history.names) + 1;
}

/* Any time may have passed since `undo` was interrupted, so only the content tells its work from a later edit. */
static bool is_left_by_undo(const struct survey *survey, const struct history_name *name)
{
	uint32_t number = name->file ? name->file : history_original(&survey->history, name);
	const struct history_file *file = history_file(&survey->history, number);
	_cleanup_close_ int fd = survey_open(survey, name->path), original_fd = -1;
	struct file_state now;

	if (file_state_of(fd, "", &now) < 0 || !now.mode || S_ISDIR(now.mode))
		return true;
	if (!file)
		return false;
	if (file_state_same_size_and_time(&now, &file->first) || file_state_same_size_and_time(&now, &file->last))
		return true;
	original_fd = file->copy || !name->file ? survey_open_original(survey, number) : -ENOENT;
	return has_content(fd, original_fd, false);
}

static void look_at_file(const struct history *history, struct history_file *file, const struct file_state *now)
{
	file->changed = history_file_is_changed(history, file, now);
	file->as_left = !file->foreign && (!now || history_file_is_as_left(history, file, now));
}

static bool is_unlisted(int dir_fd, const char *name)
{
	DIR *directory = file_open_stream(host_open(dir_fd, "", O_RDONLY | O_DIRECTORY));
	const struct dirent *child;

	if (!directory)
		return false;
	do
		child = readdir(directory);
	while (child && !text_equal(child->d_name, name));
	closedir(directory);
	return !child;
}

/* This spares most filesystems the listing. Those that are not local may answer from a cache. */
static bool may_ignore_case(int dir_fd, const char *name)
{
	_cleanup_free_ char *swapped = xstrdup(name);
	struct file_state state;

	for (unsigned char *at = (unsigned char *)swapped; *at; at++)
		*at = (unsigned char)(isupper(*at) ? tolower(*at) : toupper(*at));
	return fs_misses_inotify_events(dir_fd) || (file_state_of(dir_fd, swapped, &state) == 0 && state.mode);
}

/* Where letter case is ignored, a path also leads to what has another spelling. That must not pass for a link. */
static bool is_other_spelling(const struct survey *survey, const struct history_name *name)
{
	while (name && name->path[1]) {
		_cleanup_free_ char *parent = path_parent(name->path);
		_cleanup_close_ int dir_fd = survey_open_parent(survey, name->path);

		if (dir_fd >= 0 && may_ignore_case(dir_fd, path_name(name->path)) &&
		    is_unlisted(dir_fd, path_name(name->path)))
			return true;
		name = history_find_name(&survey->history, parent);
	}
	return false;
}

static void look_at_name(struct survey *survey, struct history_name *name)
{
	struct history *history = &survey->history;
	_cleanup_close_ int fd = survey_open(survey, name->path);
	struct file_state now;

	name->unreachable = file_state_of(fd, "", &now) < 0;
	if (now.mode && (name->changing_in || !history_name_is_as_left(history, name, &now)) &&
	    is_other_spelling(survey, name))
		now = (struct file_state){0};
	name->mode = name->unreachable ? name->last_mode : now.mode;
	name->file = name->unreachable ? name->last_file : 0;
	if (now.mode && !S_ISDIR(now.mode))
		name->file = history_find_file(history, &now, name->last_file);
	name->as_left = !name->foreign && (name->unreachable || history_name_is_as_left(history, name, &now));
	if (!name->file)
		return;
	survey_note_holder(survey, name);
	look_at_file(history, history_file(history, name->file), name->unreachable ? NULL : &now);
}

void survey_refresh(struct survey *survey)
{
	struct history *history = &survey->history;

	for (size_t i = 0; i < history->file_count; i++)
		history->files[i].holder = 0;
	for (size_t i = 0; i < history->name_count; i++)
		look_at_name(survey, &history->names[i]);
	for (size_t i = 0; i < history->file_count; i++) {
		struct history_file *file = &history->files[i];
		_cleanup_close_ int fd = file->holder ? -ENOENT : open_saved(survey, file->link);
		struct file_state now;

		if (!file->holder)
			look_at_file(history, file, file_state_of(fd, "", &now) == 0 && now.mode ? &now : NULL);
	}
	for (size_t i = 0; i < history->name_count; i++) {
		struct history_name *name = &history->names[i];
		struct history_file *original = history_file(history, history_original(history, name));

		name->changed = history_name_is_changed(history, name) || (original && original->changed);
		if (original)
			original->wanted = true;
		if (history_name_is_interrupted(history, name) && !is_left_by_undo(survey, name))
			name->as_left = false;
	}
}

/* A change to a file shows at all its names, and one that has lost a name can get it back from another. */
static bool needs_other_names(const struct history_file *file)
{
	return !file->made && file->first.links > 1 &&
	       (file->changed || file->copy || file->last.ctime != file->first.ctime);
}

static void search_directory(struct survey *survey, const char *path, struct strings *queue)
{
	DIR *directory = file_open_stream(host_open(survey->root_fd, *path ? path + 1 : "", O_RDONLY | O_DIRECTORY));

	for (const struct dirent *child; directory && (child = readdir(directory));) {
		_cleanup_free_ char *child_path = xasprintf("%s/%s", path, child->d_name);
		struct file_state state;
		uint32_t file;

		if (text_equal(child->d_name, ".") || text_equal(child->d_name, "..") ||
		    text_equal(child_path, survey->dir.path) ||
		    file_state_of(dirfd(directory), child->d_name, &state) < 0)
			continue;
		if (S_ISDIR(state.mode)) {
			strings_push(queue, TAKE(child_path));
			continue;
		}
		file = state.mode ? history_find_file(&survey->history, &state, 0) : 0;
		if (file && needs_other_names(history_file(&survey->history, file)))
			history_add_link(&survey->history, child_path, file);
	}
	if (directory)
		closedir(directory);
}

static void find_other_names(struct survey *survey)
{
	const struct history *history = &survey->history;
	_cleanup_strings_ struct strings queue = {0};
	bool needed = false;

	for (size_t i = 0; i < history->file_count; i++)
		needed = needed || needs_other_names(&history->files[i]);
	for (size_t i = 0; needed && i < history->grants.count; i++)
		strings_add(&queue, history->grants.items[i]);
	for (size_t i = 0; i < queue.count; i++) {
		search_directory(survey, queue.items[i], &queue);
		free(TAKE(queue.items[i]));
	}
}

static int rank(char c)
{
	return c == '/' ? 1 : c ? (unsigned char)c + 1 : 0;
}

static int compare_names(const void *one, const void *other)
{
	const char *a = (*(struct history_name *const *)one)->path, *b = (*(struct history_name *const *)other)->path;

	for (; *a && *a == *b; a++)
		b++;
	return rank(*a) - rank(*b);
}

int survey_take(const char *state_dir, const char *id, struct survey *ret, struct error *err)
{
	struct history *history = &ret->history;
	size_t logged_names;

	if (record_dir_open(state_dir, id, RECORD_CHANGES, &ret->dir, err) < 0)
		return -1;
	ret->root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (ret->root_fd < 0)
		return error_set_errno(err, ERR_IO_FAILED, errno, "cannot open /");
	ret->originals_fd = negative_errno(openat(ret->dir.fd, RECORD_ORIGINALS, O_PATH | O_DIRECTORY | O_CLOEXEC));
	for (struct entry entry; log_next(&ret->dir.log, &entry);)
		history_apply(history, &entry);
	survey_refresh(ret);
	logged_names = history->name_count;
	find_other_names(ret);
	if (history->name_count > logged_names)
		survey_refresh(ret);
	ret->sorted = xcalloc(history->name_count + 1, sizeof(struct history_name *));
	for (size_t i = 0; i < history->name_count; i++)
		ret->sorted[i] = &history->names[i];
	qsort((void *)ret->sorted, history->name_count, sizeof(struct history_name *), compare_names);
	return 0;
}

void survey_clear(struct survey *survey)
{
	history_clear(&survey->history);
	free((void *)TAKE(survey->sorted));
	close_fd(&survey->root_fd);
	close_fd(&survey->originals_fd);
	record_dir_close(&survey->dir);
}
