#include "session/restart.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"

static int restart_one(struct registry *registry, const char *id, const struct successor *successor, json_t *done,
		       struct error *err)
{
	_cleanup_session_ struct session session = SESSION_INIT;

	if (session_lock(registry, id, &session, err) < 0 || session_restart(&session, successor, err) < 0)
		return -1;
	return json_array_append_new(done, json_pack("{s:s, s:O, s:O}", "session", id, "pid",
						     json_object_get(session.server, "pid"), "version",
						     json_object_get(session.server, "version")));
}

/* Continues after a failure, so that one view does not keep the others on the old version. */
static int restart_all(struct registry *registry, const struct successor *successor, json_t *done, struct error *err)
{
	_cleanup_json_ json_t *failures = json_array();
	_cleanup_json_ json_t *records = NULL;
	const json_t *record;
	size_t i;

	if (store_list_sessions(registry->store, &records, err) < 0)
		return -1;
	json_array_foreach (records, i, record) {
		_cleanup_error_ struct error one = {0};

		if (!text_equal(json_get_string(record, "state"), "open") ||
		    restart_one(registry, json_get_string(record, "session"), successor, done, &one) == 0 ||
		    one.code == ERR_SESSION_NOT_OPEN || one.code == ERR_SESSION_NOT_FOUND)
			continue;
		json_array_append_new(failures, json_text(one.message));
		error_set(err, one.code, "%zu of the open views were not restarted", json_array_size(failures));
	}
	if (!json_array_size(failures))
		return 0;
	error_detail(err, "details", TAKE(failures));
	error_detail(err, "restarted", json_incref(done));
	return -1;
}

static int restart_views(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_json_ json_t *done = json_array();
	struct successor successor = {0};
	struct error *err = &call->err;
	const json_t *view;
	size_t i;
	int r;

	if (!call->argument_count == !call_option(call, "all"))
		return call_usage(call, "restart needs either a session's id or --all");
	if (registry_open(&registry, err) < 0 || successor_find(&successor, err) < 0)
		return -1;
	r = call->argument_count ? restart_one(&registry, call->arguments[0], &successor, done, err)
				 : restart_all(&registry, &successor, done, err);
	free(successor.program);
	if (call->json)
		return r < 0 ? r : output_json(json_pack("{s:O}", "restarted", done));
	json_array_foreach (done, i, view)
		output_line(stdout, "%s is now served by isoviewd %s, pid %lld", json_get_string(view, "session"),
			    json_get_string(view, "version"), json_get_integer(view, "pid"));
	return r;
}

const struct command command_restart = {
	.name = "restart",
	.usage = "ID | --all",
	.summary = "Hand live views to a newly installed isoviewd",
	.details = "No session stops: calls pause for a moment, and open files, locks and mappings stay as they are.",
	.flags = (const struct flag[]){{"all", 'a', NULL, "every view that is open"}, {0}},
	.max_arguments = 1,
	.sessions = SESSIONS_OPEN,
	.run = restart_views,
};
