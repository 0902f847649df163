#include "store/handoffs.h"

#include "store/query.h"

int store_find_handoff(struct store *store, const char *id, json_t **ret_record, struct error *err)
{
	_cleanup_json_ json_t *record = NULL;

	if (store_query_row(store, "SELECT state, terms, result FROM handoffs WHERE session = ?", json_pack("[s]", id),
			    &record, err) < 0 ||
	    store_decode(store, record, "terms", err) < 0 || store_decode(store, record, "result", err) < 0)
		return -1;
	*ret_record = TAKE(record);
	return 0;
}

int store_open_handoff(struct store *store, const char *id, json_t *terms, struct error *err)
{
	return store_query(store, "INSERT OR REPLACE INTO handoffs (session, state, terms) VALUES (?, 'waiting', ?)",
			   json_pack("[s,O]", id, terms), NULL, err);
}

static int change_durably(struct store *store, const char *sql, json_t *parameters, struct error *err)
{
	_cleanup_json_ json_t *held = parameters;

	if (store_begin(store, true, err) < 0)
		return -1;
	return store_end(store, store_query(store, sql, TAKE(held), NULL, err), err);
}

int store_advance_handoff(struct store *store, const char *id, const char *state, json_t *result, struct error *err)
{
	return change_durably(store, "UPDATE handoffs SET state = ?, result = ? WHERE session = ?",
			      json_pack("[s,O?,s]", state, result, id), err);
}

int store_discard_handoff(struct store *store, const char *id, struct error *err)
{
	return change_durably(store, "DELETE FROM handoffs WHERE session = ?", json_pack("[s]", id), err);
}
