#include "store/pins.h"

#include "base/json.h"
#include "base/text.h"
#include "store/query.h"

/* One statement, so that a pin and its history come from the same snapshot. */
/* clang-format off */
#define SELECT_PINS \
	"SELECT name, path, digest, staged, earlier ->> '$[#-1]' AS previous, (" \
	"  SELECT json_group_array(json_object(" \
	"    'action', action, 'digest', digest, 'staged', staged, 'time', " SQL_TIME("time_ms") ", 'uid', uid))" \
	"  FROM (SELECT * FROM pin_changes WHERE name = pins.name ORDER BY id)" \
	") AS history FROM pins "
/* clang-format on */

int store_find_pin(struct store *store, const char *name, json_t **ret_pin, struct error *err)
{
	if (store_query_row(store, SELECT_PINS "WHERE name = ?", json_pack("[s]", name), ret_pin, err) < 0)
		return -1;
	return store_decode(store, *ret_pin, "history", err);
}

int store_list_pins(struct store *store, json_t **ret_pins, struct error *err)
{
	int r = store_query(store, SELECT_PINS "ORDER BY name", NULL, ret_pins, err);

	for (size_t i = 0; r >= 0 && i < json_array_size(*ret_pins); i++)
		r = store_decode(store, json_array_get(*ret_pins, i), "history", err);
	return r < 0 ? -1 : 0;
}

/*
 * Runs `sql`, and adds a history row if it changed the pin. Takes the reference to `values`, whose first is the name.
 */
static int change_with_history(struct store *store, const char *action, const char *sql, json_t *values,
			       struct error *err)
{
	_cleanup_json_ json_t *entry = json_pack("[s,I,O]", action, (json_int_t)getuid(), json_array_get(values, 0));
	int changed = store_query(store, sql, values, NULL, err);

	if (changed <= 0)
		return changed;
	return store_query(store,
			   "INSERT INTO pin_changes (action, uid, time_ms, name, digest, staged) "
			   "SELECT ?, ?, " SQL_NOW ", name, digest, staged FROM pins WHERE name = ?",
			   TAKE(entry), NULL, err);
}

int store_add_pin(struct store *store, const char *name, const char *path, const char *digest, struct error *err)
{
	return change_with_history(store, "add",
				   "INSERT INTO pins (name, path, digest) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
				   json_pack("[s,s,s]", name, path, digest), err);
}

int store_stage_pin(struct store *store, const char *name, const char *digest, struct error *err)
{
	return change_with_history(store, "stage",
				   "UPDATE pins SET staged = ?2 WHERE name = ?1 AND staged IS NULL AND digest != ?2",
				   json_pack("[s,s]", name, digest), err);
}

int store_promote_pin(struct store *store, const char *name, const char *digest, struct error *err)
{
	return change_with_history(
		store, "promote",
		"UPDATE pins SET digest = staged, staged = NULL, earlier = json_insert(earlier, '$[#]', digest) "
		"WHERE name = ? AND staged = ?",
		json_pack("[s,s]", name, digest), err);
}

int store_roll_back_pin(struct store *store, const char *name, struct error *err)
{
	int changed = change_with_history(store, "rollback",
					  "UPDATE pins SET staged = NULL WHERE name = ? AND staged IS NOT NULL",
					  json_pack("[s]", name), err);

	if (changed)
		return changed;
	return change_with_history(
		store, "rollback",
		"UPDATE pins SET digest = earlier ->> '$[#-1]', earlier = json_remove(earlier, '$[#-1]') "
		"WHERE name = ? AND json_array_length(earlier)",
		json_pack("[s]", name), err);
}

bool pin_accepts(const json_t *pin, const char *digest)
{
	return digest && (text_equal(json_get_string(pin, "digest"), digest) ||
			  text_equal(json_get_string(pin, "staged"), digest));
}
