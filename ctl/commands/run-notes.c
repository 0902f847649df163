#include "commands/run-notes.h"

#include "base/text.h"
#include "cli/output.h"
#include "diagnose/routine.h"
#include "session/log.h"

#define NOTE_LINES 5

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

/* One refusal for each path, the latest first: that is the likeliest to have ended the command. */
static json_t *latest_refusal_by_path(const json_t *refusals)
{
	json_t *by_path = json_object();

	for (size_t i = json_array_size(refusals); i; i--) {
		json_t *line = json_array_get(refusals, i - 1);
		const char *path = json_get_string(line, "path");

		if (path && !refusal_is_routine(line) && !json_object_get(by_path, path))
			json_object_set(by_path, path, line);
	}
	return by_path;
}

void note_refusals(const struct session *session, int64_t since_ms)
{
	_cleanup_error_ struct error ignored = {0};
	_cleanup_json_ json_t *log = NULL;
	_cleanup_json_ json_t *named = NULL;
	const char *path;
	size_t shown = 0;
	json_t *line;

	/* The command's status is what matters here, so a log that cannot be read is no failure. */
	if (session_refusals(session, since_ms, &log, &ignored) < 0)
		return;
	named = latest_refusal_by_path(json_object_get(log, "refusals"));
	if (!json_object_size(named))
		return;
	output_labelled(stderr, STYLE_WARNING, "isoctl:", " the command failed, and had been refused:");
	json_object_foreach (named, path, line)
		if (shown++ < NOTE_LINES)
			output_line(stderr, "  %s (%s, %s)", path, json_get_string(line, "errno"),
				    json_get_string(line, "reason"));
	if (shown > NOTE_LINES)
		output_line(stderr, "  and %zu more", shown - NOTE_LINES);
	output_labelled(stderr, STYLE_BOLD, "hint:", " see isoctl log %s, and isoctl explain %s PATH", session->id,
			session->id);
}
