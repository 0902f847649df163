#include "policy/session-db.h"

#include "base/text.h"
#include "projection/references.h"

static const struct field reference_fields[] = {
	{"column", field_string, .required = true},
	{"references", field_string, .required = true},
	{0},
};

static json_t *read_rule(struct policy_parser *parser, json_t *value)
{
	/* A table's rule is complete in its layer. */
	struct policy_parser whole = {.err = parser->err};
	json_t *rule;

	if (json_is_string(value))
		return json_incref(value);
	if (!json_is_object(value))
		return field_invalid(parser, "must be a string, which is a column or \"*\", or an object with "
					     "\"column\" and \"references\"");
	rule = field_object(&whole, &(struct field){.members = reference_fields}, value);
	parser->key_unknown = whole.key_unknown;
	return rule;
}

static bool check_reference(struct policy_parser *parser, const json_t *tables, const json_t *rule)
{
	const char *target = json_get_string(rule, "references");

	if (target && !reference_table(tables, rule))
		return field_invalid(parser, "\"%.100s\" must be TABLE.COLUMN, with a TABLE that \"tables\" names",
				     target);
	if (reference_depth(tables, rule) < 0)
		return field_invalid(
			parser,
			"its references run into a cycle, or through more than %d tables; they must end at "
			"a table with a column for the session's id",
			REFERENCE_DEPTH_LIMIT);
	return true;
}

static json_t *read_tables(struct policy_parser *parser, _unused_ const struct field *field, json_t *value)
{
	_cleanup_json_ json_t *tables = json_object();
	const char *name;
	json_t *rule;

	if (!json_is_object(value))
		return field_invalid(parser, "must be an object, as in {\"sessions\": \"session_id\"}");
	json_object_foreach (value, name, rule)
		if (json_object_set_new(tables, name, read_rule(parser, rule)) < 0)
			return field_blame(parser, name);
	/* The table that is referenced may come from another layer. */
	json_object_foreach (tables, name, rule)
		if (!parser->partial && !check_reference(parser, tables, rule))
			return field_blame(parser, name);
	return json_object_size(tables) ? TAKE(tables) : json_null();
}

const struct field session_db_fields[] = {
	{"path", field_path, .required = true},
	{"mode", field_choice, .required = true, .choices = (const char *const[]){"private", "rows", "member", NULL}},
	{"tables", read_tables},
	{0},
};

json_t *session_db_read(struct policy_parser *parser, const struct field *field, json_t *value)
{
	_cleanup_json_ json_t *db = field_object(parser, field, value);
	bool rows = text_equal(json_get_string(db, "mode"), "rows");

	if (parser->partial)
		return TAKE(db);
	if (db && rows && !json_object_get(value, "tables"))
		return field_invalid(parser, "mode \"rows\" needs \"tables\", as in {\"sessions\": \"session_id\"}");
	if (db && !rows && json_object_get(db, "tables"))
		return field_invalid(parser, "\"tables\" belongs to mode \"rows\" only");
	if (db && rows && !json_object_get(db, "tables"))
		json_object_set_new(db, "tables", json_object());
	return TAKE(db);
}
