/* The store's schema: what kind of thing each object is, and creating in the copy those that this SQLite can. */
#include <ctype.h>

#include "base/alloc.h"
#include "base/text.h"
#include "projection/copy.h"

static enum object_kind kind_of(const char *type, const char *name)
{
	static const char *const types[] = {
		[OBJECT_TABLE] = "table",   [OBJECT_VIEW] = "view",   [OBJECT_VIRTUAL] = "virtual",
		[OBJECT_SHADOW] = "shadow", [OBJECT_INDEX] = "index", [OBJECT_TRIGGER] = "trigger"};

	if (!sqlite3_strlike("sqlite\\_%", name, '\\'))
		return OBJECT_DERIVED;
	for (size_t kind = 0; kind < COUNT_OF(types); kind++)
		if (text_equal(types[kind], type))
			return (enum object_kind)kind;
	return OBJECT_DERIVED;
}

static void read_objects(struct copy *copy)
{
	_cleanup_statement_ sqlite3_stmt *rows = copy_prepare(
		copy, copy->from,
		"WITH l AS MATERIALIZED (SELECT name, type FROM pragma_table_list WHERE schema = 'main') "
		"SELECT s.type, s.name, s.tbl_name, s.sql, "
		"coalesce(l.type, iif(s.sql LIKE 'CREATE VIRTUAL %%', 'virtual', s.type)) FROM sqlite_schema AS s "
		"LEFT JOIN l ON s.type = 'table' AND l.name = s.name WHERE s.sql NOT NULL ORDER BY s.rowid");

	while (copy_step(copy, rows)) {
		copy->objects = array_grow(copy->objects, copy->object_count, sizeof(*copy->objects));
		copy->objects[copy->object_count++] = (struct object){
			xstrdup(copy_text(rows, 0)), xstrdup(copy_text(rows, 1)), xstrdup(copy_text(rows, 2)),
			xstrdup(copy_text(rows, 3)), kind_of(copy_text(rows, 4), copy_text(rows, 1))};
	}
}

void schema_free(struct copy *copy)
{
	for (size_t i = 0; i < copy->object_count; i++) {
		free(copy->objects[i].type);
		free(copy->objects[i].name);
		free(copy->objects[i].table);
		free(copy->objects[i].sql);
	}
	free(copy->objects);
}

static bool has_shadow(struct copy *copy, const char *name, const char *suffix)
{
	return copy_run(copy, copy->to, "SELECT 1 FROM pragma_table_list('%q%q') WHERE type = 'shadow'", name, suffix);
}

static void omit(struct copy *copy, struct object *object, const char *cause)
{
	object->omitted = true;
	copy_leave_out(copy, object, "omitted", cause);
}

static void create(struct copy *copy, struct object *object)
{
	_cleanup_free_ char *cause = NULL;

	copy_run(copy, copy->to, "%s", object->sql);
	cause = copy_tolerate(copy);
	if (cause)
		omit(copy, object, cause);
}

static int compare_nothing(_unused_ void *data, _unused_ int size, _unused_ const void *text, _unused_ int other_size,
			   _unused_ const void *other)
{
	return 0;
}

static void compute_nothing(_unused_ sqlite3_context *context, _unused_ int count, _unused_ sqlite3_value **values)
{
}

/* Defines or removes a placeholder for the collation or function that `cause` says is missing. */
static bool set_placeholder(struct copy *copy, const char *cause, bool defined)
{
	const char *collation = text_after(cause, "no such collation sequence: ");
	const char *function = text_after(cause, "no such function: ");
	int code = SQLITE_MISUSE;

	if (collation)
		code = sqlite3_create_collation(copy->to, collation, SQLITE_UTF8, NULL,
						defined ? compare_nothing : NULL);
	else if (function)
		code = sqlite3_create_function(copy->to, function, -1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
					       defined ? compute_nothing : NULL, NULL, NULL);
	if (code != SQLITE_OK && code != SQLITE_MISUSE)
		copy_fail(copy, copy->to);
	return code == SQLITE_OK;
}

/*
 * CREATE TABLE wants each collation and function to exist, although most rows can be stored without them. Placeholders
 * last for that statement only, so an insert that does need one fails and cannot store a wrong order or value.
 */
/* NOLINTNEXTLINE(misc-no-recursion): once for each missing name. */
static void create_with_placeholders(struct copy *copy, struct object *table, const char *last_cause)
{
	_cleanup_free_ char *cause = NULL;

	copy_run(copy, copy->to, "%s", table->sql);
	cause = copy_tolerate(copy);
	if (!cause)
		return;
	if (text_equal(cause, last_cause) || !set_placeholder(copy, cause, true)) {
		omit(copy, table, cause);
		return;
	}
	create_with_placeholders(copy, table, cause);
	set_placeholder(copy, cause, false);
}

static void create_table(struct copy *copy, struct object *table)
{
	create_with_placeholders(copy, table, NULL);
}

/* FTS5 keeps what ORDER BY rank means in a shadow table, and not in the schema. */
static void copy_rank(struct copy *copy, const char *table)
{
	_cleanup_statement_ sqlite3_stmt *rank = NULL;

	if (!has_shadow(copy, table, "_config"))
		return;
	rank = copy_prepare(copy, copy->from, "SELECT v FROM main.\"%w_config\" WHERE k = 'rank'", table);
	if (copy_step(copy, rank))
		copy_run(copy, copy->to, "INSERT INTO \"%w\" (\"%w\", rank) VALUES ('rank', %Q)", table, table,
			 copy_text(rank, 0));
}

/* Which shadow tables the module makes tells what it stores, so its arguments need no parsing. */
static void create_virtual(struct copy *copy, struct object *table)
{
	create(copy, table);
	copy_rank(copy, table->name);
	if (table->omitted || has_shadow(copy, table->name, "_content") || has_shadow(copy, table->name, "_node"))
		return;
	table->kind = has_shadow(copy, table->name, "_idx") || has_shadow(copy, table->name, "_segdir")
			      ? OBJECT_SEARCH
			      : OBJECT_DERIVED;
}

/* SQLite knows a shadow table by its name alone. An index's external content may have such a name too. */
static void create_shadow(struct copy *copy, struct object *table)
{
	if (has_shadow(copy, table->name, ""))
		return;
	create(copy, table);
	if (!sqlite3_strlike("%\\_content", table->name, '\\'))
		table->kind = OBJECT_TABLE;
}

static void create_all(struct copy *copy, enum object_kind kind, void (*create_one)(struct copy *, struct object *))
{
	for (size_t i = 0; i < copy->object_count && !copy->cause; i++)
		if (copy->objects[i].kind == kind)
			create_one(copy, &copy->objects[i]);
}

void schema_create_tables(struct copy *copy)
{
	read_objects(copy);
	/* An FTS4 table can take its columns from its content, so that comes first. */
	create_all(copy, OBJECT_TABLE, create_table);
	create_all(copy, OBJECT_VIEW, create);
	create_all(copy, OBJECT_VIRTUAL, create_virtual);
	create_all(copy, OBJECT_SHADOW, create_shadow);
}

void schema_finish(struct copy *copy)
{
	create_all(copy, OBJECT_INDEX, create);
	create_all(copy, OBJECT_TRIGGER, create);
}

struct object *schema_find_table(const struct copy *copy, const char *name)
{
	for (size_t i = 0; i < copy->object_count; i++)
		if (text_equal(copy->objects[i].type, "table") && !sqlite3_stricmp(copy->objects[i].name, name))
			return &copy->objects[i];
	return NULL;
}

const struct object *schema_omitted_owner(const struct copy *copy, const struct object *table)
{
	for (size_t i = 0; i < copy->object_count; i++) {
		const struct object *owner = &copy->objects[i];
		size_t length = strlen(owner->name);

		if (owner->kind == OBJECT_VIRTUAL && owner->omitted &&
		    !sqlite3_strnicmp(table->name, owner->name, (int)length) && table->name[length] == '_')
			return owner;
	}
	return NULL;
}

static const char *skip_space_and_comments(const char *sql)
{
	for (;;) {
		const char *end = text_after(sql, "/*") ? strstr(sql + 2, "*/") : NULL;

		if (end)
			sql = end + 2;
		else if (text_after(sql, "--"))
			sql += strcspn(sql, "\n");
		else if (isspace((unsigned char)*sql))
			sql++;
		else
			return sql;
	}
}

/* Whether `sql` starts with the identifier `name`, bare or in any of SQLite's quotes. */
static bool starts_with_name(const char *sql, const char *name)
{
	char quote = *sql && strchr("\"'`[", *sql) ? *sql++ : '\0';

	for (; *name; name++, sql++) {
		if (*name == quote && quote != '[' && *sql == quote)
			sql++;
		if (sqlite3_strnicmp(sql, name, 1))
			return false;
	}
	if (quote)
		return *sql == (quote == '[' ? ']' : quote);
	return !isalnum((unsigned char)*sql) && *sql != '_' && *sql != '$' && (unsigned char)*sql < 0x80;
}

/*
 * By the text: a trigger that calls one of the host program's functions cannot be compiled here. One that only deletes
 * counts too, since the host program often does the inserting.
 */
bool schema_trigger_uses(const struct object *trigger, const char *table)
{
	/* The last five are for UPDATE OR. */
	static const char *const keywords[] = {"INTO", "FROM",   "UPDATE",  "ABORT",
					       "FAIL", "IGNORE", "REPLACE", "ROLLBACK"};

	for (size_t i = 0; i < COUNT_OF(keywords); i++) {
		for (const char *at = trigger->sql; (at = strcasestr(at, keywords[i]));) {
			at += strlen(keywords[i]);
			if (starts_with_name(skip_space_and_comments(at), table))
				return true;
		}
	}
	return false;
}

/* Returns the collation that the column is declared with. */
static const char *describe_column(struct copy *copy, const char *table, const char *column, int *ret_in_key)
{
	const char *collation = NULL;

	if (sqlite3_table_column_metadata(copy->from, "main", table, column, NULL, &collation, NULL, ret_in_key,
					  NULL) == SQLITE_NOMEM)
		alloc_fail();
	return collation ? collation : "BINARY";
}

const char *schema_collation(struct copy *copy, const char *table, const char *column)
{
	const char *declared = describe_column(copy, table, column, NULL);

	return !sqlite3_stricmp(declared, "NOCASE")  ? "NOCASE"
	       : !sqlite3_stricmp(declared, "RTRIM") ? "RTRIM"
						     : "BINARY";
}

bool schema_has_host_collation(struct copy *copy, const char *table, const char *column)
{
	const char *usable = schema_collation(copy, table, column);

	return sqlite3_stricmp(usable, describe_column(copy, table, column, NULL)) != 0;
}

bool schema_is_indexed(struct copy *copy, const char *table, const char *column)
{
	const char *collation = schema_collation(copy, table, column);
	int in_key = 0;

	describe_column(copy, table, column, &in_key);
	/* A primary key that has no index is the rowid. */
	return copy_run(
		copy, copy->from,
		"SELECT 1 FROM pragma_index_list(%Q, 'main') AS l, pragma_index_xinfo(l.name, 'main') AS c "
		"WHERE NOT l.partial AND c.seqno = 0 AND c.name = %Q COLLATE NOCASE AND c.coll = %Q COLLATE NOCASE "
		"UNION ALL SELECT 1 WHERE %d AND (%Q COLLATE NOCASE IN ('rowid', '_rowid_', 'oid') OR "
		"NOT EXISTS (SELECT 1 FROM pragma_index_list(%Q, 'main') WHERE origin = 'pk'))",
		table, column, collation, in_key, column, table);
}
