#include "undo/diff.h"

#include <git2.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

#define SIZE_LIMIT ((size_t)32 << 20)

/* Takes over `fd`. */
static int load(int fd, uint32_t mode, struct buffer *out)
{
	_cleanup_close_ int path_fd = fd;
	_cleanup_free_ char *text = NULL;
	struct stat st;

	if (!S_ISREG(mode) && !S_ISLNK(mode))
		return 0;
	if (fd < 0 || fstat(fd, &st) < 0)
		return fd < 0 ? fd : negative_errno(-1);
	if (S_ISREG(st.st_mode))
		return file_read_path(file_fd_path(fd).text, SIZE_LIMIT, out);
	text = file_read_link(fd, "");
	if (!text)
		return negative_errno(-1);
	buffer_add(out, text);
	return 0;
}

static void add_line(struct strings *out, const char *prefix, const char *text, size_t length)
{
	_cleanup_free_ char *copy = xstrndup(text, length - (length && text[length - 1] == '\n'));
	struct buffer line = {0};

	buffer_add(&line, prefix);
	for (char *rest = copy, *part; (part = strsep(&rest, "\t"));) {
		_cleanup_free_ char *printable = text_printable(part);

		buffer_printf(&line, "%s%s", printable, rest ? "\t" : "");
	}
	strings_push(out, buffer_take(&line));
}

static int on_hunk(_unused_ const git_diff_delta *delta, const git_diff_hunk *hunk, void *out)
{
	add_line(out, "", hunk->header, hunk->header_len);
	return 0;
}

static int on_line(_unused_ const git_diff_delta *delta, _unused_ const git_diff_hunk *hunk, const git_diff_line *line,
		   void *out)
{
	if (strchr(" +-", line->origin))
		add_line(out, (char[]){line->origin, 0}, line->content, line->content_len);
	else
		strings_add(out, "\\ No newline at end of file");
	return 0;
}

static bool is_binary(const struct buffer *content)
{
	return memchr(buffer_text(content), 0, content->length);
}

static void add_content(const char *path, uint32_t old_mode, const struct buffer *old, uint32_t new_mode,
			const struct buffer *new, struct strings *out)
{
	git_diff_options options = GIT_DIFF_OPTIONS_INIT;

	if (old->length == new->length && !memcmp(buffer_text(old), buffer_text(new), old->length))
		return;
	if (is_binary(old) || is_binary(new)) {
		strings_push(out, xasprintf("Binary files a%s and b%s differ", path, path));
		return;
	}
	strings_push(out, old_mode ? xasprintf("--- a%s", path) : xstrdup("--- /dev/null"));
	strings_push(out, new_mode ? xasprintf("+++ b%s", path) : xstrdup("+++ /dev/null"));
	options.flags = GIT_DIFF_FORCE_TEXT;
	if (git_diff_buffers(buffer_text(old), old->length, NULL, buffer_text(new), new->length, NULL, &options, NULL,
			     NULL, on_hunk, on_line, out) < 0)
		strings_add(out, "The content is not shown: libgit2 could not compare it");
}

void diff_name(const struct survey *survey, const struct history_name *name, struct strings *out)
{
	uint32_t original = history_original(&survey->history, name);
	uint32_t old_mode = original ? history_file(&survey->history, original)->first.mode : 0;
	uint32_t new_mode = S_ISDIR(name->mode) ? 0 : name->mode;
	_cleanup_free_ char *path = text_printable(name->path);
	_cleanup_buffer_ struct buffer old = {0}, new = {0};
	int r;

	if (!old_mode && !new_mode)
		return;
	strings_push(out, xasprintf("diff --git a%s b%s", path, path));
	if (!old_mode || !new_mode) {
		strings_push(out, xasprintf("%s file mode %06o", new_mode ? "new" : "deleted", old_mode | new_mode));
	} else if (old_mode != new_mode) {
		strings_push(out, xasprintf("old mode %06o", old_mode));
		strings_push(out, xasprintf("new mode %06o", new_mode));
	}
	r = original ? load(survey_open_original(survey, original), old_mode, &old) : 0;
	if (r == 0)
		r = load(survey_open(survey, name->path), new_mode, &new);
	if (r < 0)
		strings_push(out, xasprintf("The content is not shown: %s", strerror(-r)));
	else
		add_content(path, old_mode, &old, new_mode, &new, out);
}
