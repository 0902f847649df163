#include "generation/generation.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/identity.h"
#include "base/text.h"
#include "session/update.h"

#define NONCE_LENGTH 32

enum record_state generation_state(const json_t *record)
{
	const char *state = json_get_string(record, "state");

	if (!state)
		return RECORD_NONE;
	return !strcmp(state, "pending")     ? RECORD_PENDING
	       : !strcmp(state, "committed") ? RECORD_COMMITTED
					     : RECORD_ENDED;
}

json_int_t generation_number(const json_t *record)
{
	return json_get_integer(record, "generation");
}

enum liveness generation_liveness(const json_t *record, const char *boot_id)
{
	const char *process = json_get_string(record, "process");
	int r;

	if (!text_equal(json_get_string(record, "boot_id"), boot_id))
		return LIVE_NO;
	r = process ? identity_check(process) : -ENODATA;
	/* The process dies shortly after its supervisor (PR_SET_PDEATHSIG). Do not reattach to it in between. */
	if (r == 0)
		r = identity_check(json_get_string(record, "supervisor"));
	return r == 0 ? LIVE_YES : r == -ESRCH ? LIVE_NO : LIVE_UNKNOWN;
}

bool generation_liveness_unknown(const json_t *record, enum liveness seen)
{
	return seen == LIVE_UNKNOWN && json_get_string(record, "process");
}

bool generation_is_for(const json_t *record, const char *target, const char *boot_id)
{
	const char *recorded = json_get_string(record, "target");
	enum liveness process = generation_liveness(record, boot_id);

	/* A `run --nonce` without --target matches any target, but only while its process is known to be alive. */
	return recorded ? process != LIVE_NO && text_equal(recorded, target) : process == LIVE_YES;
}

static enum digest_match compare_digest(const json_t *record, const char *digest)
{
	const json_t *superseded = json_object_get(record, "superseded");

	if (text_equal(json_get_string(record, "policy_digest"), digest))
		return DIGEST_SAME;
	for (size_t i = 0; i < json_array_size(superseded); i++)
		if (text_equal(json_string_value(json_array_get(superseded, i)), digest))
			return DIGEST_SUPERSEDED;
	return DIGEST_DIFFERS;
}

static int check_view_liveness(struct registry *registry, const char *id, const json_t *record, enum liveness *ret,
			       struct error *err)
{
	_cleanup_session_ struct session session = SESSION_INIT;
	bool same;

	if (session_get(registry, id, &session, err) < 0) {
		if (err->code != ERR_SERVER_UNRESPONSIVE)
			return -1;
		error_clear(err);
		*ret = LIVE_UNKNOWN;
		return 0;
	}
	/* Compare the server's digest, not the stored one: a killed `update` may have changed only state.db. */
	same = text_equal(json_get_string(session.record, "instance"), json_get_string(record, "view_instance")) &&
	       text_equal(session.spec.digest, json_get_string(record, "policy_digest"));
	*ret = session.state == SESSION_OPEN && same ? LIVE_YES : LIVE_NO;
	return 0;
}

int generation_judge(struct registry *registry, const struct desired_process *desired, const json_t *record,
		     enum liveness live, bool same_process, struct verdict *ret, struct error *err)
{
	struct generation_facts facts = {
		.live = live,
		.want_isolated = desired->isolated,
		.may_replace = desired->may_replace,
		.record = generation_state(record),
		.same_process = same_process,
		.isolated = json_get_bool(record, "isolated"),
		.digest = compare_digest(record, desired->spec.digest),
	};
	const char *launcher = json_get_string(record, "launcher");
	_cleanup_json_ json_t *pin = NULL;

	if (launcher && store_find_pin(registry->store, launcher, &pin, err) < 0)
		return -1;
	facts.launcher_approved = !launcher || pin_accepts(pin, json_get_string(record, "launcher_digest"));
	if (live == LIVE_YES && same_process && facts.isolated &&
	    check_view_liveness(registry, desired->id, record, &facts.view, err) < 0)
		return -1;
	*ret = generation_decide(&facts);
	return 0;
}

static int add_pending(struct store *store, const struct desired_process *desired, json_t *record, bool saw_pending,
		       const char *end_reason, struct error *err)
{
	_cleanup_json_ json_t *latest = NULL;

	if (store_latest_generation(store, desired->id, &latest, err) < 0)
		return -1;
	if (generation_number(latest) != generation_number(record) - 1)
		return error_set(err, ERR_GEN_FENCED, "the latest generation of %s is %lld, not %lld", desired->id,
				 generation_number(latest), generation_number(record) - 1);
	if (saw_pending && generation_state(latest) == RECORD_COMMITTED &&
	    generation_liveness(latest, json_get_string(record, "boot_id")) != LIVE_NO)
		return error_set(err, ERR_GEN_FENCED, "generation %lld of %s has been committed meanwhile",
				 generation_number(latest), desired->id);
	if (store_end_generation(store, desired->id, NULL, end_reason, -1, err) < 0)
		return -1;
	return store_add_generation(store, record, desired->spec.json, err);
}

int generation_begin(struct registry *registry, const struct desired_process *desired, json_int_t after,
		     bool saw_pending, const char *end_reason, json_t *extra, json_t **ret_record, struct error *err)
{
	struct store *store = registry->store;
	_cleanup_json_ json_t *record = NULL;
	struct identity boot;

	if (identity_of_boot(&boot, err) < 0)
		return -1;
	record = json_pack("{s:s, s:I, s:s?, s:s#, s:s, s:s?, s:s?}", "session", desired->id, "generation", after + 1,
			   "policy_digest", desired->isolated ? desired->spec.digest : NULL, "nonce",
			   digest_random().hex, NONCE_LENGTH, "boot_id", boot.text, "launcher", desired->pin,
			   "launcher_digest", desired->pin ? desired->launcher->digest.hex : NULL);
	json_object_update(record, extra);
	if (store_begin(store, true, err) < 0 ||
	    store_end(store, add_pending(store, desired, record, saw_pending, end_reason, err), err) < 0)
		return -1;
	*ret_record = TAKE(record);
	return 0;
}

/* The latest record, if it has this nonce and has not ended. */
static int find_by_nonce(struct store *store, const char *id, const char *nonce, json_t **ret_record, struct error *err)
{
	_cleanup_json_ json_t *record = NULL;

	if (store_latest_generation(store, id, &record, err) < 0)
		return -1;
	if (!record)
		return error_set(err, ERR_GEN_FENCED, "no generation of %s has begun", id);
	if (!text_equal(json_get_string(record, "nonce"), nonce))
		return error_set(err, ERR_GEN_FENCED, "that is not the nonce of generation %lld, the latest of %s",
				 generation_number(record), id);
	if (generation_state(record) == RECORD_ENDED)
		return error_set(err, ERR_GEN_FENCED, "generation %lld of %s has ended (%s)", generation_number(record),
				 id, json_get_string(record, "end_reason"));
	*ret_record = TAKE(record);
	return 0;
}

int generation_find_pending(struct store *store, const char *id, const struct commit_request *request,
			    json_t **ret_record, struct error *err)
{
	_cleanup_json_ json_t *record = NULL;
	const char *launcher;

	if (find_by_nonce(store, id, request->nonce, &record, err) < 0)
		return -1;
	if (generation_state(record) != RECORD_PENDING)
		return error_set(err, ERR_GEN_FENCED, "generation %lld of %s is committed already",
				 generation_number(record), id);
	if (request->digest && !text_equal(json_get_string(record, "policy_digest"), request->digest))
		return error_set(err, ERR_GEN_FENCED, "generation %lld of %s was not begun for this policy (%.12s)",
				 generation_number(record), id, request->digest);
	launcher = json_get_string(record, "launcher");
	if (request->digest && launcher && !text_equal(launcher, request->launcher)) {
		error_set(err, ERR_GEN_FENCED, "generation %lld of %s was begun for the launcher %s",
			  generation_number(record), id, launcher);
		return error_hint(err, "run it with --launcher %s", launcher);
	}
	if (ret_record)
		*ret_record = TAKE(record);
	return 0;
}

static int commit_pending(struct store *store, const char *id, const struct commit_request *request,
			  json_t **ret_record, struct error *err)
{
	_cleanup_json_ json_t *values = NULL;
	struct identity boot;

	if (identity_of_boot(&boot, err) < 0 || generation_find_pending(store, id, request, NULL, err) < 0)
		return -1;
	values = json_pack("{s:s, s:s?, s:s?, s:s?, s:s?, s:s?, s:s?}", "boot_id", boot.text, "target", request->target,
			   "process", request->process, "supervisor", request->supervisor, "cgroup", request->cgroup,
			   "launcher", request->launcher, "launcher_digest", request->launcher_digest);
	if (store_commit_generation(store, id, values, err) < 0)
		return -1;
	return store_latest_generation(store, id, ret_record, err);
}

int generation_commit(struct registry *registry, const char *id, const struct commit_request *request,
		      json_t **ret_record, struct error *err)
{
	struct store *store = registry->store;
	_cleanup_json_ json_t *record = NULL;

	if (store_begin(store, true, err) < 0 ||
	    store_end(store, commit_pending(store, id, request, &record, err), err) < 0)
		return -1;
	*ret_record = TAKE(record);
	return 0;
}

int generation_commit_process(struct session *session, struct commit_request request, pid_t process, pid_t supervisor,
			      struct error *err)
{
	_cleanup_json_ json_t *record = NULL;
	struct identity identities[2];
	int r;

	if ((r = identity_of(process, &identities[0])) < 0 || (r = identity_of(supervisor, &identities[1])) < 0)
		return error_set_errno(err, ERR_IO_FAILED, r, "cannot find the new process in /proc");
	request.process = identities[0].text;
	request.supervisor = identities[1].text;
	if (generation_commit(session->registry, session->id, &request, &record, err) < 0)
		return -1;
	session_show_generation(session, generation_number(record));
	return 0;
}

int generation_wait(struct store *store, const char *id, const char *nonce, int64_t timeout, json_t **ret_record,
		    struct error *err)
{
	struct identity boot;

	if (identity_of_boot(&boot, err) < 0)
		return -1;
	for (int64_t deadline = clock_now() + timeout;; clock_sleep(5 * MILLISECOND)) {
		_cleanup_json_ json_t *record = NULL;
		enum liveness seen;

		if (find_by_nonce(store, id, nonce, &record, err) < 0)
			return -1;
		seen = generation_liveness(record, boot.text);
		/*
		 * A killed `run` cannot end its record. Fail, or the caller would type into whatever runs next in the
		 * pane.
		 */
		if (seen == LIVE_NO)
			return error_set(err, ERR_GEN_FENCED, "the process of generation %lld of %s has ended",
					 generation_number(record), id);
		if (generation_state(record) == RECORD_COMMITTED && generation_liveness_unknown(record, seen))
			return error_set(err, ERR_GEN_REFUSED,
					 "the process of generation %lld of %s cannot be examined",
					 generation_number(record), id);
		if (generation_state(record) == RECORD_COMMITTED) {
			*ret_record = TAKE(record);
			return 0;
		}
		if (clock_now() >= deadline)
			return error_set(err, ERR_GEN_TIMEOUT, "generation %lld of %s is still pending",
					 generation_number(record), id);
	}
}

int generation_end(struct store *store, const char *id, const char *nonce, const char *reason, int status,
		   struct error *err)
{
	if (store_begin(store, true, err) < 0)
		return -1;
	return store_end(store, store_end_generation(store, id, nonce, reason, status, err), err);
}

int generation_list(struct store *store, const char *id, json_t **ret_list, struct error *err)
{
	static const char *const internal[] = {"nonce", "view_instance", "process", "supervisor", "cgroup"};
	json_t *record;
	size_t i;

	if (store_list_generations(store, id, ret_list, err) < 0)
		return -1;
	json_array_foreach (*ret_list, i, record) {
		pid_t pid = identity_pid(json_get_string(record, "process"));

		json_object_set_new(record, "pid", pid ? json_integer(pid) : json_null());
		for (size_t k = 0; k < COUNT_OF(internal); k++)
			json_object_del(record, internal[k]);
	}
	return 0;
}
