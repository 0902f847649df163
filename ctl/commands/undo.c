#include "undo/undo.h"
#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "server/session-dir.h"
#include "session/wrapped.h"
#include "undo/conflicts.h"
#include "undo/net-change.h"

static int lock_ended_session(struct registry *registry, const char *id, struct session *ret, struct error *err)
{
	_cleanup_strings_ struct strings wrapped = {0};

	if (session_lock_record(registry, id, ret, err) < 0)
		return -1;
	if (!ret->record)
		return error_set(err, ERR_SESSION_NOT_FOUND, "there is no session %s", id);
	wrapped_list_open(ret, &wrapped);
	if (!wrapped.count && !session_dir_is_served(ret->runtime_dir, id) && !session_dir_is_used(ret->lock_fd)) {
		record_dir_end_run(registry->dirs.state_dir, id, 0);
		return 0;
	}
	error_set(err, ERR_SESSION_ALIVE, "session %s is still open, and could go on changing files", id);
	return error_hint(err, "wait for it to end, or end it with isoctl stop or isoctl close");
}

/* As the record spells it. The host's links are followed, but none at a path that the session has changed. */
static char *resolve(const struct survey *survey, char *absolute)
{
	char *path = xstrdup("/");

	component_foreach (name, absolute) {
		_cleanup_free_ char *before = path, *real = NULL;

		path = text_equal(name, "..")  ? path_parent(before)
		       : text_equal(name, ".") ? xstrdup(before)
					       : path_join(before, name);
		if (!history_find_name(&survey->history, path) && S_ISLNK(survey_type(survey, path)))
			real = realpath(path, NULL);
		if (real) {
			free(path);
			path = TAKE(real);
		}
	}
	return path;
}

static int read_paths(struct call *call, const struct survey *survey, struct strings *out)
{
	for (int i = 1; i < call->argument_count; i++) {
		_cleanup_free_ char *absolute = *call->arguments[i] ? path_absolute(call->arguments[i]) : NULL;
		bool known = false;

		if (!absolute)
			return call_usage(call, "\"%s\" is not a path", call->arguments[i]);
		strings_push(out, resolve(survey, absolute));
		for (struct history_name **at = survey->sorted; *at && !known; at++)
			known = path_covers(out->items[i - 1], (*at)->path);
		if (!known && !survey_type(survey, out->items[i - 1])) {
			error_set(&call->err, ERR_PATH_MISSING, "%s does not exist, and the session has not changed it",
				  out->items[i - 1]);
			return error_hint(&call->err, "isoctl changes %s lists what it has changed",
					  call->arguments[0]);
		}
	}
	return 0;
}

/* The list has to be made before the host changes, and printed only if all went well. Returns its length. */
static size_t list_changes(const struct survey *survey, enum net_change *ret_changes)
{
	size_t count = 0;

	for (size_t i = 0; survey->sorted[i]; i++) {
		ret_changes[i] = survey->sorted[i]->selected ? net_change_of(survey, survey->sorted[i]) : NET_NONE;
		count += ret_changes[i] != NET_NONE;
	}
	return count;
}

static int print_json(const struct survey *survey, const enum net_change *changes, const struct strings *kept)
{
	size_t count = 0;

	for (size_t i = 0; survey->sorted[i]; i++) {
		json_t *element;

		if (!changes[i] || strings_contain(kept, survey->sorted[i]->path))
			continue;
		element = net_change_to_json(survey->sorted[i], changes[i]);
		json_object_del(element, "type");
		output_json_element(element, count++);
	}
	return output_json_end(count);
}

static void print_summary(const struct survey *survey, size_t count, bool dry_run, size_t git_objects)
{
	if (dry_run)
		net_change_print(survey, false);
	if (count)
		output_line(stdout, "%s %zu change%s", dry_run ? "would undo" : "undid", count, count == 1 ? "" : "s");
	else
		output_line(stdout, "nothing to undo");
	if (git_objects)
		output_line(stdout, "what was added to git's objects stays (%zu), since others may have built on it",
			    git_objects);
	record_dir_note_gaps();
}

static int undo_session(struct call *call)
{
	bool dry_run = call_option(call, "dry-run"), force = call_option(call, "force");
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_survey_ struct survey survey = SURVEY_INIT;
	_cleanup_strings_ struct strings paths = {0}, kept = {0};
	_cleanup_free_ enum net_change *changes = NULL;
	struct error *err = &call->err;
	size_t git_objects, count;

	if (registry_open(&registry, err) < 0 || lock_ended_session(&registry, call->arguments[0], &session, err) < 0 ||
	    survey_take(registry.dirs.state_dir, session.id, &survey, err) < 0 || read_paths(call, &survey, &paths) < 0)
		return -1;
	git_objects = conflicts_select(&survey, &paths);
	if (!force && undo_check(&survey, err) < 0)
		return -1;
	changes = xcalloc(survey.history.name_count + 1, sizeof(*changes));
	count = list_changes(&survey, changes);
	if (!dry_run &&
	    (undo_apply(&survey, force, &kept, err) < 0 || (!paths.count && record_dir_reset(&survey.dir, err) < 0)))
		return -1;
	for (size_t i = 0; i < kept.count; i++)
		output_line(stderr,
			    "isoctl: note: %s is left as it is: it holds what someone else has put there, or its "
			    "original is gone",
			    kept.items[i]);
	if (call->json)
		return print_json(&survey, changes, &kept);
	print_summary(&survey, count - (kept.count < count ? kept.count : count), dry_run, git_objects);
	return 0;
}

const struct command command_undo = {
	.name = "undo",
	.usage = "ID [PATH...] [--dry-run] [--force]",
	.summary = "Take back what a recorded session has changed",
	.details =
		"It puts back what was modified or deleted, and removes what was added: everything, or what lies at "
		"or\n"
		"beneath each PATH. It changes nothing if someone else has changed one of those paths since. If it is\n"
		"interrupted, run it again.",
	.flags = (const struct flag[]){{"dry-run", 'n', NULL, "only say what it would take back"},
				       {"force", 0, NULL, "go on even where that loses someone else's change"},
				       {0}},
	.min_arguments = 1,
	.max_arguments = ANY_NUMBER,
	.run = undo_session,
};
