/* What the worker says to each control request. A request may come twice, if a worker died before it had replied. */
#include <stdio.h>

#include "base/message.h"
#include "base/text.h"
#include "cache/notices.h"
#include "cache/refresh.h"
#include "cache/watch.h"
#include "config.h"
#include "nodes/descriptors.h"
#include "nodes/locate.h"
#include "nodes/refusals.h"
#include "ops/snapshots.h"
#include "server/control.h"

static json_t *failure(enum error_code code, const char *message)
{
	_cleanup_error_ struct error err = {0};

	error_set(&err, code, "%s", message);
	return json_pack("{s:o}", "error", error_to_json(&err));
}

static const char *cache_mode(const struct view *view)
{
	if (view->shared->inotify_fd < 0 || !watch_count(view))
		return "timeouts";
	return watch_is_complete(view) ? "inotify" : "mixed";
}

static json_t *describe_server(const struct view *view)
{
	const struct shared *shared = view->shared;

	return json_pack("{s:i, s:i, s:i, s:s, s:I, s:I, s:I, s:i, s:I, s:I, s:s, s:b, s:o}", "pid", shared->worker_pid,
			 "layout", SHARED_LAYOUT, "keeper_pid", shared->keeper_pid, "version", ISOVIEW_VERSION,
			 "restarts", (json_int_t)shared->restarts, "upgrades", (json_int_t)shared->upgrades, "requests",
			 (json_int_t)shared->requests, "open_handles", descriptors_held(view), "nodes",
			 (json_int_t)view->nodes.live, "watches", (json_int_t)watch_count(view), "cache",
			 cache_mode(view), "passthrough", shared->passthrough, "log_error", json_text(view->log_error));
}

static json_t *describe_db(const struct view *view)
{
	const char *cause;
	const char *mode = json_get_string(json_object_get(view->rules->spec.policy, "session_db"), "mode");
	_cleanup_free_ char *path = mode ? position_path(view->rules->db_position) : NULL;
	int error = snapshot_projection_error(view, &cause);

	if (!mode)
		return json_null();
	if (text_equal(mode, "private"))
		error = position_exists(view->rules->db_position) ? 0 : -ENOENT;
	return json_pack("{s:s, s:o, s:s, s:o, s:o}", "mode", mode, "path", json_text(path), "state",
			 !error             ? "ok"
			 : error == -ENOENT ? "missing"
			 : error == -EACCES ? "unreadable"
					    : "corrupt",
			 "cause", json_text(text_equal(mode, "private") ? NULL : cause), "left_out",
			 snapshot_projection_left_out(view));
}

/* Enough to know that the view lives, and under which policy. It never waits. */
static json_t *answer_ping(struct view *view, _unused_ struct client *client)
{
	return json_pack("{s:O, s:o}", "spec", view->rules->spec.json, "server", describe_server(view));
}

static json_t *answer_status(struct view *view, struct client *client)
{
	watch_check_rules(view, false);
	refresh_catch_up(view);
	/* Another task may be reading a new manifest, which takes a while if it is large. */
	client->applied = watch_making_rules(view) && clock_now() < client->arrived + CONTROL_RULES_PATIENCE;
	if (client->applied || !snapshot_projection_settled(view, client->arrived))
		return NULL;
	return json_pack("{s:o, s:o, s:o, s:I}", "manifest", rules_manifest_to_json(view->rules), "skills",
			 rules_skills_to_json(view->rules), "session_db", describe_db(view), "denials",
			 (json_int_t)view->shared->log_total);
}

static json_t *answer_log(struct view *view, struct client *client)
{
	return refusals_report(view->shared, view->rules->spec.session, json_get_integer(client->request, "since_ms"));
}

static json_t *answer_refused_program(struct view *view, struct client *client)
{
	const char *path = json_get_string(client->request, "path");

	if (path)
		refusals_add(view->refusals, REFUSAL_OP_PROGRAM, path, ENOENT, REASON_NO_GRANT, NULL);
	return json_object();
}

/* The work on the nodes goes on between requests. */
static bool has_settled(struct view *view, struct client *client, bool needs_host)
{
	client->applied = true;
	if (!refresh_has_settled(view, &client->settling) || (needs_host && refresh_waits_for_host(view)))
		return false;
	client->barrier = notices_barrier(view);
	return true;
}

static json_t *answer_sync(struct view *view, struct client *client)
{
	if (!client->applied) {
		snapshot_sync_projection(view);
		refresh_sync(view);
	}
	return has_settled(view, client, true) ? json_object() : NULL;
}

static json_t *list_unrevoked(struct view *view)
{
	json_t *paths = json_array();

	node_foreach (node, &view->nodes)
		if (node->backing_id && node->access != ACCESS_WRITE)
			json_array_append_new(paths, json_pack("{s:o, s:s}", "path",
							       json_text(locate_path(view, node, NULL)), "why",
							       "it is open with passthrough, which the kernel cannot "
							       "take back before the file is closed"));
	return paths;
}

/* The rules are made without further checks, and a policy that broke them would end every later worker too. */
static bool is_canonical(json_t *policy)
{
	_cleanup_error_ struct error err = {0};
	_cleanup_json_ json_t *canonical = NULL;

	return policy_canonical(policy, &(struct pattern_origin){"/", "/"}, &canonical, &err) == 0 &&
	       json_equal(policy, canonical);
}

/* Returns a failure, or NULL. */
static json_t *apply_update(struct view *view, struct client *client)
{
	_cleanup_spec_ struct spec spec = {0};
	struct shared *shared = view->shared;
	int32_t old_fd, fd;
	bool other_store;

	if (spec_from_json(json_object_get(client->request, "spec"), &spec) < 0 ||
	    !text_equal(spec.session, view->rules->spec.session) || !is_canonical(spec.policy))
		return failure(ERR_SERVER_FAILED, "the view's server was sent a policy that makes no sense");
	fd = shared_keep(shared, message_to_file(spec.json));
	if (fd < 0)
		return failure(ERR_OUT_OF_RESOURCES, "the view's server has no room for the new policy");
	/* First, since a worker that takes over could not tell that the snapshots are of another policy. */
	other_store = !json_equal(json_object_get(view->rules->spec.policy, "session_db"),
				  json_object_get(spec.policy, "session_db"));
	if (other_store)
		snapshot_reset_projection(view);
	/* This one store is the update: a worker that takes over reads whichever policy it finds here. */
	old_fd = shared->spec_fd;
	shared_barrier();
	shared->spec_fd = fd;
	shared_close(shared, &old_fd);
	refresh_rules(view, &spec);
	/* Lookups have been served under the old rules while these were made. */
	if (other_store && task_self.waits)
		snapshot_reset_projection(view);
	return NULL;
}

static json_t *answer_update(struct view *view, struct client *client)
{
	json_t *failed = client->applied ? NULL : apply_update(view, client);

	if (failed)
		return failed;
	/* The rules alone say what is revoked. */
	if (!has_settled(view, client, clock_now() < client->arrived + CONTROL_HOST_PATIENCE))
		return NULL;
	return json_pack("{s:o}", "not_revoked", list_unrevoked(view));
}

void control_answer(struct view *view, struct client *client)
{
	static const struct {
		const char *command;
		json_t *(*answer)(struct view *view, struct client *client);
	} answers[] = {{"ping", answer_ping}, {"status", answer_status},
		       {"log", answer_log},   {"refused_program", answer_refused_program},
		       {"sync", answer_sync}, {"update", answer_update}};

	for (size_t i = 0; i < COUNT_OF(answers); i++) {
		if (text_equal(json_get_string(client->request, "command"), answers[i].command)) {
			client->reply = answers[i].answer(view, client);
			return;
		}
	}
	client->reply = failure(ERR_SERVER_FAILED,
				"the view's server does not know this request; it may be of an older version");
}
