#include "commands/run-notes.h"

#include "base/text.h"
#include "cli/output.h"
#include "session/lifecycle.h"

void note_missing_grants(const struct call *call, const char *session)
{
	const struct strings *values = call_options(call, "read");
	_cleanup_free_ char *directory = values->count && isatty(2) ? getcwd(NULL, 0) : NULL;
	const struct pattern_origin origin = {dirs_home(), directory};

	for (size_t i = 0; directory && i < values->count; i++) {
		_cleanup_error_ struct error has_wildcard = {0};
		_cleanup_free_ char *pattern = NULL;
		_cleanup_free_ char *path = NULL;

		if (pattern_parse(values->items[i], PATTERN_LITERAL, &origin, &pattern, &has_wildcard) < 0)
			continue;
		path = pattern_path(pattern, session);
		if (access(path, F_OK) < 0 && (errno == ENOENT || errno == ENOTDIR))
			output_line(stderr, "isoctl: %s does not exist; --read grants it if it appears", path);
	}
}

void note_cwd_not_granted(const char *from)
{
	if (isatty(2))
		output_line(stderr, "isoctl: %s is outside every grant, so the command starts in /tmp", from);
}

void note_view_closed(const char *session)
{
	output_line(stderr, "isoctl: the view of %s is closed and no policy was given, so the command has no grants",
		    session);
}

void note_recorded(const char *id)
{
	output_line(stderr, "isoctl: recorded; see isoctl changes %s, or isoctl reads %s", id, id);
}

void note_log_unsaved(const char *id, const char *state_dir)
{
	output_line(stderr, "isoctl: note: " LOG_UNSAVED "; is there room in %s?", id, state_dir);
}
