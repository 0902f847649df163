#include "generation/status.h"

#include "base/alloc.h"
#include "base/identity.h"
#include "base/text.h"
#include "generation/generation.h"
#include "server/session-dir.h"
#include "session/skill-audit.h"

/* For a session without a server: the manifest and skills as it would find them now. */
static json_t *describe_from_host(const struct session *session, bool looks)
{
	bool has_manifest = json_object_get(session->spec.policy, "manifest");
	/* Without a manifest there is nothing to find, and the policy's paths may be on a disk that hangs. */
	_cleanup_rules_ struct rules *rules = has_manifest && looks ? rules_new(&session->spec, NULL, NULL) : NULL;
	json_t *details = json_pack("{s:{s:s, s:n, s:n}, s:[], s:n, s:O}", "manifest", "state", "none", "path", "cause",
				    "skills", "session_db", "denials", json_object_get(session->record, "denials"));

	if (rules)
		json_object_update_new(details, json_pack("{s:o, s:o}", "manifest", rules_manifest_to_json(rules),
							  "skills", rules_skills_to_json(rules)));
	else if (has_manifest)
		json_object_update_new(details, json_pack("{s:n, s:n}", "manifest", "skills"));
	return details;
}

/* The server hashes only the files that are asked for, so the state of a verified skill is found here. */
static void add_verification(const struct session *session, json_t *status)
{
	_cleanup_rules_ struct rules *rules =
		json_object_get(json_object_get(session->spec.policy, "skills"), "digests")
			? rules_new(&session->spec, NULL, NULL)
			: NULL;

	json_object_set_new(status, "digests", rules ? rules_digests_to_json(rules) : json_null());
	if (!rules)
		return;
	audit_skills(rules);
	json_object_set_new(status, "skills", rules_skills_to_json(rules));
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
	json_object_set_new(status, "digests", json_null());
}

static int add_generation(const struct session *session, json_t *status, struct error *err)
{
	_cleanup_json_ json_t *latest = NULL;
	enum liveness live = LIVE_NO;
	const char *ended;
	struct identity boot;

	if (((session->state != SESSION_CLOSED || json_get_integer(session->record, "generations")) &&
	     store_latest_generation(session->registry->store, session->id, &latest, err) < 0) ||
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

static int describe(const struct session *session, bool looks_at_host, json_t **ret_status, struct error *err)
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
		details = describe_from_host(session, looks_at_host);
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
	add_verification(session, *ret_status);
	if (add_generation(session, *ret_status, err) == 0)
		return 0;
	json_decref(TAKE(*ret_status));
	return -1;
}

int session_status(const struct session *session, json_t **ret_status, struct error *err)
{
	return describe(session, true, ret_status, err);
}

/* A closed session has no server to ask, so the record that was listed is all that it needs. */
static int describe_listed(struct registry *registry, json_t *record, struct status_request request,
			   json_t **ret_status, struct error *err)
{
	_cleanup_session_ struct session session = SESSION_INIT;
	const char *id = json_get_string(record, "session");

	if (id && text_equal(json_get_string(record, "state"), "closed") &&
	    spec_from_json(json_object_get(record, "spec"), &session.spec) == 0) {
		session.registry = registry;
		session.id = id;
		session.state = SESSION_CLOSED;
		session.record = json_incref(record);
		return describe(&session, !request.skips_closed_manifests, ret_status, err);
	}
	if (session_get(registry, id, &session, err) == 0 && session_status(&session, ret_status, err) == 0)
		return 0;
	/* One unresponsive server must not hide the other sessions. Its view is still open. */
	if (err->code == ERR_SERVER_UNRESPONSIVE) {
		session.state = SESSION_DEAD;
		session_status(&session, ret_status, err);
		json_object_set_new(*ret_status, "state", json_string("open"));
		json_object_set_new(json_object_get(*ret_status, "server"), "responding", json_false());
	} else if (err->code != ERR_SESSION_NOT_FOUND) {
		return -1;
	}
	error_clear(err);
	return 0;
}

int registry_statuses(struct registry *registry, struct status_request request, json_t **ret_statuses,
		      struct error *err)
{
	_cleanup_json_ json_t *statuses = json_array();
	_cleanup_json_ json_t *records = NULL;
	json_t *record;
	size_t i;

	if (store_list_briefly(registry->store, request.only_open ? SESSIONS_RUNNING : SESSIONS_ALL,
			       !request.skips_closed_manifests, &records, err) < 0)
		return -1;
	json_array_foreach (records, i, record) {
		_cleanup_json_ json_t *status = NULL;

		if (describe_listed(registry, record, request, &status, err) < 0)
			return -1;
		if (status && (!request.only_open || text_equal(json_get_string(status, "state"), "open")))
			json_array_append(statuses, status);
	}
	*ret_statuses = TAKE(statuses);
	return 0;
}
