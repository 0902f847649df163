#include "store/generations.h"

#include "store/query.h"

/* clang-format off */
#define SELECT_GENERATIONS \
	"SELECT generation, state, isolated, policy_digest, superseded, launcher, launcher_digest, nonce, backend, " \
	"log_file, boot_id, target, view_instance, process, supervisor, cgroup, " SQL_TIME("begun_ms") " AS begun_at, " \
	SQL_TIME("committed_ms") " AS committed_at, " SQL_TIME("ended_ms") " AS ended_at, end_reason, exit_status " \
	"FROM generations WHERE session = ? ORDER BY generation"
/* clang-format on */

static int decode(struct store *store, json_t *record, struct error *err)
{
	json_object_set_new(record, "isolated", json_boolean(json_get_integer(record, "isolated")));
	return store_decode(store, record, "superseded", err);
}

int store_list_generations(struct store *store, const char *id, json_t **ret_records, struct error *err)
{
	_cleanup_json_ json_t *records = NULL;

	if (store_query(store, SELECT_GENERATIONS, json_pack("[s]", id), &records, err) < 0)
		return -1;
	for (size_t i = 0; i < json_array_size(records); i++)
		if (decode(store, json_array_get(records, i), err) < 0)
			return -1;
	*ret_records = TAKE(records);
	return 0;
}

int store_latest_generation(struct store *store, const char *id, json_t **ret_record, struct error *err)
{
	if (store_query_row(store, SELECT_GENERATIONS " DESC LIMIT 1", json_pack("[s]", id), ret_record, err) < 0)
		return -1;
	return decode(store, *ret_record, err);
}

int store_add_generation(struct store *store, json_t *record, json_t *spec, struct error *err)
{
	if (store_query(store,
			"INSERT INTO sessions (id, state, instance, spec, opened_ms, closed_ms) "
			"VALUES (?, 'closed', '', ?, " SQL_NOW ", " SQL_NOW ") ON CONFLICT DO NOTHING",
			json_pack("[s,O]", json_get_string(record, "session"), spec), NULL, err) < 0)
		return -1;
	return store_query(store,
			   "INSERT INTO generations (session, generation, state, isolated, policy_digest, nonce, "
			   "boot_id, launcher, launcher_digest, backend, log_file, begun_ms) "
			   "VALUES (?1 ->> 'session', ?1 ->> 'generation', 'pending', "
			   "?1 ->> 'policy_digest' IS NOT NULL, ?1 ->> 'policy_digest', ?1 ->> 'nonce', "
			   "?1 ->> 'boot_id', ?1 ->> 'launcher', ?1 ->> 'launcher_digest', ?1 ->> 'backend', "
			   "?1 ->> 'log_file', " SQL_NOW ")",
			   json_pack("[O]", record), NULL, err);
}

int store_commit_generation(struct store *store, const char *id, json_t *values, struct error *err)
{
	return store_query(store,
			   "UPDATE generations SET state = 'committed', committed_ms = " SQL_NOW ", "
			   "boot_id = ?2 ->> 'boot_id', target = ?2 ->> 'target', process = ?2 ->> 'process', "
			   "supervisor = ?2 ->> 'supervisor', cgroup = ?2 ->> 'cgroup', "
			   "launcher = coalesce(?2 ->> 'launcher', launcher), "
			   "launcher_digest = coalesce(?2 ->> 'launcher_digest', launcher_digest), "
			   "view_instance = (SELECT instance FROM sessions WHERE id = ?1 AND sessions.state = 'open' "
			   "AND spec ->> 'policy_digest' = policy_digest) "
			   "WHERE session = ?1 AND state = 'pending'",
			   json_pack("[s,O]", id, values), NULL, err);
}

int store_end_generation(struct store *store, const char *id, const char *nonce, const char *reason, int status,
			 struct error *err)
{
	return store_query(store,
			   "UPDATE generations SET state = 'ended', ended_ms = " SQL_NOW ", end_reason = ?, "
			   "exit_status = ? WHERE session = ? AND state != 'ended' AND nonce = coalesce(?, nonce)",
			   json_pack("[s,o,s,s?]", reason, status < 0 ? json_null() : json_integer(status), id, nonce),
			   NULL, err);
}

int store_update_generation_digest(struct store *store, const char *id, const char *digest, bool undo,
				   struct error *err)
{
	return store_query(store,
			   "UPDATE generations SET policy_digest = ?2, superseded = iif(?3, "
			   "json_remove(superseded, '$[#-1]'), json_insert(superseded, '$[#]', policy_digest)) "
			   "WHERE session = ?1 AND state = 'committed' AND policy_digest != ?2 "
			   "AND view_instance = (SELECT instance FROM sessions WHERE id = ?1)",
			   json_pack("[s,s,b]", id, digest, undo), NULL, err);
}
