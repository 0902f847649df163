#include "store/sessions.h"

#include "base/alloc.h"
#include "store/query.h"

/* clang-format off */
#define SELECT_SESSIONS(spec) \
	"SELECT id AS session, state, instance, " spec " AS spec, " SQL_TIME("opened_ms") " AS opened_at, " \
	SQL_TIME("closed_ms") " AS closed_at, opened_ms, restarts, requests, dropped, " \
	"dropped + (SELECT coalesce(sum(count), 0) FROM refusals WHERE session = id) AS denials, " \
	"(SELECT count(*) FROM generations WHERE session = id) AS generations FROM sessions "

/* Only what a status needs. The rest is most of state.db, and parsing it would take most of the time. */
#define BRIEF_SPEC \
	"iif(?1 AND json_type(spec, '$.policy.manifest') IS NOT NULL, spec, json_object(" \
	"'session', id, 'state_dir', '', 'runtime_dir', '', 'policy_digest', json_extract(spec, '$.policy_digest'), " \
	"'policy_file', json_extract(spec, '$.policy_file'), " \
	"'policy', json_patch('{}', json_object('manifest', json_extract(spec, '$.policy.manifest')))))"
/* clang-format on */

static const char *const set_conditions[] = {
	[SESSIONS_ALL] = "1",
	[SESSIONS_OPEN] = "state = 'open'",
	[SESSIONS_MOUNTED] = "state = 'open' AND json_extract(spec, '$.shared')",
	[SESSIONS_USABLE] = "state = 'closed' OR json_extract(spec, '$.shared')",
	[SESSIONS_RUNNING] = "state = 'open' OR id IN (SELECT session FROM generations WHERE state != 'ended')",
	[SESSIONS_WITH_GENERATION] = "id IN (SELECT session FROM generations)",
	[SESSIONS_WITH_HANDOFF] = "id IN (SELECT session FROM handoffs)",
};

#define OLDEST_REFUSALS                                                                                                \
	"session = ?1 AND time_ms <= (SELECT time_ms FROM refusals WHERE session = ?1 ORDER BY time_ms DESC LIMIT 1 "  \
	"OFFSET ?2)"

#define SELECT_REPORTED                                                                                                \
	"SELECT ?, json_extract(value, '$.op'), json_extract(value, '$.path'), json_extract(value, '$.errno'), "       \
	"json_extract(value, '$.reason'), coalesce(json_extract(value, '$.rule'), ''), "                               \
	"json_extract(value, '$.count'), json_extract(value, '$.time_ms') FROM json_each(?)"

int store_find_session(struct store *store, const char *id, json_t **ret_record, struct error *err)
{
	_cleanup_json_ json_t *record = NULL;

	if (store_query_row(store, SELECT_SESSIONS("spec") "WHERE id = ?", json_pack("[s]", id), &record, err) < 0 ||
	    store_decode(store, record, "spec", err) < 0)
		return -1;
	*ret_record = TAKE(record);
	return 0;
}

/* Rows in which `column` holds JSON. */
static int list_decoded(struct store *store, const char *sql, json_t *parameters, const char *column, json_t **ret_rows,
			struct error *err)
{
	_cleanup_json_ json_t *rows = NULL;
	json_t *row;
	size_t i;

	if (store_query(store, sql, parameters, &rows, err) < 0)
		return -1;
	json_array_foreach (rows, i, row)
		if (store_decode(store, row, column, err) < 0)
			return -1;
	*ret_rows = TAKE(rows);
	return 0;
}

int store_list_sessions(struct store *store, json_t **ret_records, struct error *err)
{
	return list_decoded(store, SELECT_SESSIONS("spec") "ORDER BY id", NULL, "spec", ret_records, err);
}

int store_list_briefly(struct store *store, enum session_set set, bool whole_if_manifest, json_t **ret_records,
		       struct error *err)
{
	_cleanup_free_ char *sql =
		xasprintf("%s WHERE %s ORDER BY id", SELECT_SESSIONS("iif(json_valid(spec), " BRIEF_SPEC ", spec)"),
			  set_conditions[set]);

	return list_decoded(store, sql, json_pack("[b]", whole_if_manifest), "spec", ret_records, err);
}

int store_list_ids(struct store *store, enum session_set set, json_t **ret_rows, struct error *err)
{
	_cleanup_free_ char *sql =
		xasprintf("SELECT id AS session FROM sessions WHERE %s ORDER BY id", set_conditions[set]);

	return store_query(store, sql, NULL, ret_rows, err);
}

int store_list_policies_with(struct store *store, const char *text, json_t **ret_rows, struct error *err)
{
	return list_decoded(store,
			    "SELECT id AS session, iif(instr(spec, ?) AND json_valid(spec), "
			    "json_extract(spec, '$.policy'), '{}') AS policy FROM sessions ORDER BY id",
			    json_pack("[s]", text), "policy", ret_rows, err);
}

int store_open_session(struct store *store, const char *id, const char *instance, json_t *spec, struct error *err)
{
	if (store_query(
		    store,
		    "INSERT INTO sessions (id, state, instance, spec, opened_ms) VALUES (?1, 'open', ?3, ?4, " SQL_NOW
		    ") "
		    "ON CONFLICT DO UPDATE SET state = 'open', instance = ?3, spec = ?4, opened_ms = "
		    "excluded.opened_ms, "
		    "closed_ms = NULL, restarts = 0, requests = 0, "
		    "dropped = dropped + (SELECT coalesce(sum(count), 0) FROM refusals WHERE " OLDEST_REFUSALS ")",
		    json_pack("[s,i,s,O]", id, REFUSAL_LIMIT / 2, instance, spec), NULL, err) < 0)
		return -1;
	return store_query(store, "DELETE FROM refusals WHERE " OLDEST_REFUSALS,
			   json_pack("[s,i]", id, REFUSAL_LIMIT / 2), NULL, err);
}

int store_update_spec(struct store *store, const char *id, json_t *spec, struct error *err)
{
	return store_query(store, "UPDATE sessions SET spec = ? WHERE id = ?", json_pack("[O,s]", spec, id), NULL, err);
}

int store_set_last_run(struct store *store, const char *id, json_t *run, struct error *err)
{
	return store_query(store, "UPDATE sessions SET spec = json_set(spec, '$.last_run', json(?)) WHERE id = ?",
			   json_pack("[O,s]", run, id), NULL, err);
}

int store_close_session(struct store *store, const char *id, const char *instance, struct error *err)
{
	return store_query(store,
			   "UPDATE sessions SET state = 'closed', closed_ms = " SQL_NOW " "
			   "WHERE id = ? AND state = 'open' AND instance = coalesce(?, instance)",
			   json_pack("[s,s?]", id, instance), NULL, err);
}

int store_save_report(struct store *store, json_t *report, struct error *err)
{
	json_t *id = json_object_get(report, "session"), *refusals = json_object_get(report, "refusals");
	int changed = store_query(
		store, "UPDATE sessions SET restarts = ?, requests = ?, dropped = ? WHERE id = ? AND instance = ?",
		json_pack("[O,O,O,O,O]", json_object_get(report, "restarts"), json_object_get(report, "requests"),
			  json_object_get(report, "dropped"), id, json_object_get(report, "instance")),
		NULL, err);

	if (changed <= 0 || !json_array_size(refusals))
		return changed;
	return store_query(store, "INSERT OR REPLACE INTO refusals " SELECT_REPORTED, json_pack("[O,O]", id, refusals),
			   NULL, err);
}

int store_add_report(struct store *store, json_t *report, struct error *err)
{
	json_t *id = json_object_get(report, "session"), *refusals = json_object_get(report, "refusals");
	int changed =
		store_query(store,
			    "UPDATE sessions SET restarts = restarts + ?, requests = requests + ?, dropped = dropped + "
			    "? WHERE id = ?",
			    json_pack("[O,O,O,O]", json_object_get(report, "restarts"),
				      json_object_get(report, "requests"), json_object_get(report, "dropped"), id),
			    NULL, err);

	if (changed <= 0 || !json_array_size(refusals))
		return changed;
	/* Without a WHERE, SQLite would take the ON for that of a join. */
	return store_query(store,
			   "INSERT INTO refusals " SELECT_REPORTED " WHERE true ON CONFLICT DO UPDATE "
			   "SET count = count + excluded.count, time_ms = max(time_ms, excluded.time_ms)",
			   json_pack("[O,O]", id, refusals), NULL, err);
}

int store_add_refused_program(struct store *store, const char *id, const char *path, struct error *err)
{
	return store_query(store,
			   "INSERT INTO refusals VALUES (?, '" REFUSAL_OP_PROGRAM
			   "', ?, 'ENOENT', 'no_grant', '', 1, " SQL_NOW
			   ") ON CONFLICT DO UPDATE SET count = count + 1, time_ms = excluded.time_ms",
			   json_pack("[s,o]", id, json_text(path)), NULL, err);
}

int store_list_refusals(struct store *store, const char *id, int64_t since_ms, json_t **ret_refusals, struct error *err)
{
	return store_query(
		store,
		"SELECT " SQL_TIME(
			"time_ms") " AS time, op, path, errno, reason, nullif(rule, '') AS rule, count, time_ms "
				   "FROM refusals WHERE session = ? AND time_ms >= ? ORDER BY time_ms, path, op",
		json_pack("[s,I]", id, (json_int_t)since_ms), ret_refusals, err);
}
