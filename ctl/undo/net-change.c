#include "undo/net-change.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/output.h"

static const char *const words[] = {[NET_ADDED] = "added", [NET_MODIFIED] = "modified", [NET_DELETED] = "deleted"};

enum net_change net_change_of(const struct survey *survey, const struct history_name *name)
{
	uint32_t number = history_original(&survey->history, name);
	const struct history_file *original = history_file(&survey->history, number);
	_cleanup_close_ int fd = -1, original_fd = -1;

	if (!name->changed || (!name->first_mode && !name->mode))
		return NET_NONE;
	if (!name->first_mode || !name->mode)
		return name->mode ? NET_ADDED : NET_DELETED;
	if (name->mode != (original ? original->first.mode : name->first_mode))
		return NET_MODIFIED;
	if (!original || (name->file == number && !original->copy))
		return NET_NONE;
	fd = survey_open(survey, name->path);
	original_fd = survey_open_original(survey, number);
	return survey_same_content(fd, original_fd) ? NET_NONE : NET_MODIFIED;
}

json_t *net_change_to_json(const struct history_name *name, enum net_change change)
{
	uint32_t mode = name->mode ? name->mode : name->first_mode;

	return json_pack("{s:o, s:s, s:s}", "path", json_text(name->path), "change", words[change], "type",
			 S_ISDIR(mode)   ? "directory"
			 : S_ISLNK(mode) ? "symlink"
			 : S_ISREG(mode) ? "file"
					 : "special");
}

size_t net_change_git_prefix(const char *path)
{
	const char *found = strstr(path, "/.git/");

	return found ? (size_t)(found - path) + strlen("/.git") : 0;
}

static void print_line(enum net_change change, const char *path, bool is_directory, const size_t *counts)
{
	static const enum style styles[] = {
		[NET_ADDED] = STYLE_GOOD, [NET_MODIFIED] = STYLE_WARNING, [NET_DELETED] = STYLE_BAD};
	_cleanup_buffer_ struct buffer summary = {0};

	for (enum net_change each = NET_ADDED; each <= NET_DELETED; each++)
		if (counts[each])
			buffer_printf(&summary, "%s%zu %s", summary.length ? ", " : " (", counts[each], words[each]);
	output_labelled(stdout, styles[change], words[change], "%*s%s%s%s%s", 10 - (int)strlen(words[change]), "", path,
			is_directory ? "/" : "", buffer_text(&summary), summary.length ? " in it)" : "");
}

static enum net_change selected_change(const struct survey *survey, const struct history_name *name)
{
	return name->selected ? net_change_of(survey, name) : NET_NONE;
}

size_t net_change_print(const struct survey *survey, bool all)
{
	size_t total = 0;

	for (struct history_name **at = survey->sorted; *at;) {
		const struct history_name *name = *at;
		enum net_change change = selected_change(survey, name);
		size_t git = all || !change ? 0 : net_change_git_prefix(name->path), counts[NET_DELETED + 1] = {0};
		_cleanup_free_ char *path = git ? xstrndup(name->path, git) : xstrdup(name->path);
		bool is_directory = git || S_ISDIR(name->mode ? name->mode : name->first_mode);
		bool folds = git || (!all && is_directory && (change == NET_ADDED || change == NET_DELETED));

		for (at += !git; folds && *at && path_covers(path, (*at)->path); at++)
			counts[selected_change(survey, *at)]++;
		if (change)
			print_line(git ? NET_MODIFIED : change, path, is_directory, counts);
		total += (change && !git) + counts[NET_ADDED] + counts[NET_MODIFIED] + counts[NET_DELETED];
	}
	return total;
}
