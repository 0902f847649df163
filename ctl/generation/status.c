#include "generation/status.h"

#include "base/alloc.h"
#include "base/identity.h"
#include "base/text.h"
#include "generation/generation.h"
#include "server/session-dir.h"

/* For a session without a server: the manifest and skills as it would find them now. */
static json_t *describe_from_host(const struct session *session)
{
	/* Without a manifest there is nothing to find, and the policy's paths may be on a disk that hangs. */
	_cleanup_rules_ struct rules *rules =
		json_object_get(session->spec.policy, "manifest") ? rules_new(&session->spec, NULL, NULL) : NULL;

	return json_pack("{s:o, s:o, s:n, s:O}", "manifest",
			 rules ? rules_manifest_to_json(rules)
			       : json_pack("{s:s, s:n, s:n}", "state", "none", "path", "cause"),
			 "skills", rules ? rules_skills_to_json(rules) : json_array(), "session_db", "denials",
			 json_object_get(session->record, "denials"));
}

/* An unisolated process has no view, so the session's state is derived from the process's record. */
static void describe_unisolated(json_t *status, const json_t *generation, enum liveness live)
{
	enum record_state state = generation_state(generation);
	const char *name = state != RECORD_COMMITTED ? "closed" : live == LIVE_NO ? "dead" : "open";

	json_object_update_new(status, json_pack("{s:s, s:b, s:n, s:n, s:O, s:O, s:{s:s, s:n, s:n}, s:[]}", "state",
						 name, "isolated", false, "policy_digest", "policy_file", "opened_at",
						 json_object_get(generation, "begun_at"), "closed_at",
						 json_object_get(generation, "ended_at"), "manifest", "state", "none",
						 "path", "cause", "skills"));
}

static int add_generation(const struct session *session, json_t *status, struct error *err)
{
	_cleanup_json_ json_t *latest = NULL;
	enum liveness live = LIVE_NO;
	const char *ended;
	struct identity boot;

	if (store_latest_generation(session->registry->store, session->id, &latest, err) < 0 ||
	    (latest && identity_of_boot(&boot, err) < 0))
		return -1;
	if (latest)
		live = generation_liveness(latest, boot.text);
	json_object_update_new(
		status, json_pack("{s:I, s:b, s:o, s:s?, s:s?}", "generation", generation_number(latest), "isolated",
				  true, "pid",
				  live == LIVE_YES ? json_integer(identity_pid(json_get_string(latest, "process")))
						   : json_null(),
				  "backend", json_get_string(latest, "backend"), "log_file",
				  json_get_string(latest, "log_file")));
	if (!latest || json_get_bool(latest, "isolated"))
		return 0;
	ended = json_get_string(latest, "ended_at");
	if (session->state == SESSION_OPEN)
		json_object_set_new(status, "isolated", json_boolean(ended));
	else if (!ended || strcmp(ended, json_get_string(session->record, "opened_at")) >= 0)
		describe_unisolated(status, latest, live);
	return 0;
}

int session_status(const struct session *session, json_t **ret_status, struct error *err)
{
	const json_t *record = session->record;
	_cleanup_json_ json_t *details = NULL;
	_cleanup_free_ char *view = NULL;
	enum session_state state = session->state;
	json_t *server, *amendments;

	if (state == SESSION_OPEN && session_ask(session, json_pack("{s:s}", "command", "status"), &details, err) < 0) {
		if (err->code != ERR_SESSION_NOT_OPEN)
			return -1;
		error_clear(err);
		state = SESSION_CLOSED;
	}
	if (state == SESSION_OPEN && session->spec.shared)
		view = session_dir_view_path(session->runtime_dir, session->id);
	if (state == SESSION_OPEN) {
		server = json_incref(session->server);
	} else {
		details = describe_from_host(session);
		server = json_pack("{s:n, s:O, s:O}", "pid", "restarts", json_object_get(record, "restarts"),
				   "requests", json_object_get(record, "requests"));
	}
	*ret_status =
		json_pack("{s:s, s:s, s:o, s:s, s:s?, s:O, s:O, s:o}", "session", session->id, "state",
			  session_state_name(state), "view", json_text(view), "policy_digest", session->spec.digest,
			  "policy_file", session->spec.policy_file, "opened_at", json_object_get(record, "opened_at"),
			  "closed_at", json_object_get(record, "closed_at"), "server", server);
	json_object_update(*ret_status, details);
	amendments = state == SESSION_OPEN ? json_object_get(session->spec.json, "amendments") : NULL;
	json_object_set_new(*ret_status, "amendments", amendments ? json_incref(amendments) : json_array());
	if (add_generation(session, *ret_status, err) == 0)
		return 0;
	json_decref(TAKE(*ret_status));
	return -1;
}

int registry_statuses(struct registry *registry, json_t **ret_statuses, struct error *err)
{
	_cleanup_json_ json_t *statuses = json_array();
	_cleanup_json_ json_t *records = NULL;
	const json_t *record;
	size_t i;

	if (store_list_sessions(registry->store, &records, err) < 0)
		return -1;
	json_array_foreach (records, i, record) {
		_cleanup_session_ struct session session = SESSION_INIT;
		json_t *status = NULL;

		if (session_get(registry, json_get_string(record, "session"), &session, err) < 0 ||
		    session_status(&session, &status, err) < 0) {
			/* One unresponsive server must not hide the other sessions. Its view is still open. */
			if (err->code == ERR_SERVER_UNRESPONSIVE) {
				session.state = SESSION_DEAD;
				session_status(&session, &status, err);
				json_object_set_new(status, "state", json_string("open"));
				json_object_set_new(json_object_get(status, "server"), "responding", json_false());
			} else if (err->code != ERR_SESSION_NOT_FOUND) {
				return -1;
			}
			error_clear(err);
		}
		json_array_append_new(statuses, status);
	}
	*ret_statuses = TAKE(statuses);
	return 0;
}
