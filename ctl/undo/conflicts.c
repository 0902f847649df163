#include "undo/conflicts.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

/* Git LFS keeps the content of large files in a store of its own. */
#define LFS "/lfs"

/* The type that the path had before the session. */
static uint32_t first_type(const struct survey *survey, const char *directory, size_t length, const char *rest)
{
	_cleanup_free_ char *path = xasprintf("%.*s/%s", (int)length, directory, rest);
	const struct history_name *name = history_find_name(&survey->history, path);

	return name ? name->first_mode & S_IFMT : survey_type(survey, path);
}

/* In a repository that was there before the session. One that it has made goes as a whole. */
static bool is_in_object_store(const struct survey *survey, const char *path)
{
	for (const char *at = path; (at = strstr(at, "/objects/")); at++) {
		size_t length = (size_t)(at - path);

		if (length > strlen(LFS) && strncmp(at - strlen(LFS), LFS, strlen(LFS)) == 0)
			length -= strlen(LFS);
		if (first_type(survey, path, length, "HEAD") &&
		    first_type(survey, path, length, "objects") == S_IFDIR &&
		    first_type(survey, path, length, "refs") == S_IFDIR)
			return true;
	}
	return false;
}

static bool is_named(const struct strings *paths, const struct history_name *name)
{
	for (size_t i = 0; i < paths->count; i++)
		if (path_covers(paths->items[i], name->path))
			return true;
	return !paths->count;
}

/* What is put back needs its directories. */
static void select_parents(const struct survey *survey, const struct history_name *name)
{
	while (name) {
		_cleanup_free_ char *path = path_parent(name->path);
		struct history_name *parent = history_find_name(&survey->history, path);

		if (!parent || parent->selected || !parent->changed || !S_ISDIR(parent->first_mode) ||
		    S_ISDIR(parent->mode))
			return;
		parent->selected = true;
		name = parent;
	}
}

/* What stays needs its directories too. */
static void keep_parents(const struct survey *survey, const struct history_name *name)
{
	while (name) {
		_cleanup_free_ char *path = path_parent(name->path);
		struct history_name *parent = history_find_name(&survey->history, path);

		if (!parent || !parent->selected || parent->first_mode)
			return;
		parent->selected = false;
		name = parent;
	}
}

size_t conflicts_select(struct survey *survey, const struct strings *paths)
{
	size_t git_objects = 0;

	for (struct history_name **at = survey->sorted; *at; at++) {
		struct history_name *name = *at;

		name->selected = name->changed && is_named(paths, name);
		if (name->selected && !name->first_mode && name->mode && is_in_object_store(survey, name->path)) {
			name->selected = false;
			keep_parents(survey, name);
			git_objects += !S_ISDIR(name->mode);
		}
		if (name->selected && name->first_mode)
			select_parents(survey, name);
	}
	for (struct history_name **at = survey->sorted; *at; at++) {
		const struct history_name *name = *at;

		if (!name->selected && name->file && name->file != history_original(&survey->history, name))
			history_file(&survey->history, name->file)->stays = true;
	}
	return git_objects;
}

static bool is_undone(const struct survey *survey, const struct history_name *name)
{
	uint32_t original = history_original(&survey->history, name);

	if (!original)
		return name->mode == name->first_mode;
	return name->file == original && !history_file(&survey->history, original)->changed;
}

bool conflicts_is_lost(const struct survey *survey, const struct history_name *name)
{
	uint32_t original = history_original(&survey->history, name);
	_cleanup_close_ int fd = original ? survey_open_original(survey, original) : -EBADF;

	return fd == -ENOENT;
}

static bool has_parent(const struct survey *survey, const struct history_name *name)
{
	_cleanup_free_ char *path = path_parent(name->path);
	const struct history_name *parent = history_find_name(&survey->history, path);
	_cleanup_close_ int fd = -1;

	if (parent && parent->selected)
		return S_ISDIR(parent->first_mode);
	fd = survey_open_parent(survey, name->path);
	return fd >= 0 || fd == -EACCES;
}

static bool is_in_conflict(const struct survey *survey, const struct history_name *name)
{
	const struct history_file *file = history_file(&survey->history, name->file);
	const struct history_file *original = history_file(&survey->history, history_original(&survey->history, name));

	if (is_undone(survey, name))
		return false;
	if (!name->as_left || (file && !file->as_left) || (original && original->changed && !original->as_left))
		return true;
	return name->first_mode && (conflicts_is_lost(survey, name) || !has_parent(survey, name));
}

/* What someone else has put into a directory that is to go. */
static void find_strangers(const struct survey *survey, const struct history_name *name, struct strings *out)
{
	DIR *directory = file_open_stream(host_open(survey->root_fd, name->path + 1, O_RDONLY | O_DIRECTORY));

	for (const struct dirent *child; directory && (child = readdir(directory));) {
		_cleanup_free_ char *path = path_join(name->path, child->d_name);
		const struct history_name *known = history_find_name(&survey->history, path);

		if (!text_equal(child->d_name, ".") && !text_equal(child->d_name, "..") && (!known || !known->selected))
			strings_push(out, TAKE(path));
	}
	if (directory)
		closedir(directory);
}

void conflicts_find(const struct survey *survey, struct strings *out)
{
	for (struct history_name **at = survey->sorted; *at; at++) {
		const struct history_name *name = *at;

		if (name->selected && is_in_conflict(survey, name))
			strings_add(out, name->path);
		if (name->selected && S_ISDIR(name->mode) && !S_ISDIR(name->first_mode))
			find_strangers(survey, name, out);
	}
	strings_sort_unique(out);
}
