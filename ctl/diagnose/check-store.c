/* What a session would get of a shared store, found by making its projection. */
#include "base/text.h"
#include "diagnose/check.h"
#include "projection/projection.h"

static void warn_of_report(const char *path, const json_t *report, json_t *warnings)
{
	const json_t *item;
	size_t i;

	json_array_foreach (json_object_get(report, "absent"), i, item)
		check_warn(warnings, "STORE_NOT_OK", "the store %s has no table \"%s\"", path, json_string_value(item));
	json_array_foreach (json_object_get(report, "left_out"), i, item)
		check_warn(warnings, "STORE_INCOMPLETE", "in a session's copy of %s, the %s \"%s\" is %s: %s", path,
			   json_get_string(item, "type"), json_get_string(item, "name"), json_get_string(item, "state"),
			   json_get_string(item, "cause"));
	json_array_foreach (json_object_get(report, "ignored"), i, item)
		check_warn(
			warnings, "RULE_NEVER_WINS",
			"\"session_db.tables: %s\" has no effect, because SQLite fills that table from the session's "
			"rows of others; name only those",
			json_string_value(item));
	json_array_foreach (json_object_get(report, "unindexed"), i, item) {
		const char *table = json_get_string(item, "table"), *column = json_get_string(item, "column");

		check_warn(warnings, "STORE_INDEX_MISSING",
			   "each rebuild of a session's copy of %s reads all of \"%s\"; on the host, run: CREATE INDEX "
			   "\"%s_by_%s\" ON \"%s\" (\"%s\"%s)",
			   path, table, table, column, table, column,
			   json_is_true(json_object_get(item, "needs_binary")) ? " COLLATE BINARY" : "");
	}
}

/* A store that is missing is not checked: the orchestrator may make it later. */
void check_store(const struct rules *rules, json_t *warnings)
{
	const json_t *settings = json_object_get(rules->spec.policy, "session_db");
	_cleanup_free_ char *path = NULL;
	struct projected projected;

	if (!rules->db_position || text_equal(json_get_string(settings, "mode"), "private"))
		return;
	path = position_path(rules->db_position);
	projection_build(path, settings, rules->spec.session, -1, &projected);
	if (projected.error && projected.error != -ENOENT)
		check_warn(warnings, "STORE_NOT_OK", "the store %s will not open: %s", path, projected.cause);
	warn_of_report(path, projected.report, warnings);
	projected_clear(&projected);
}
