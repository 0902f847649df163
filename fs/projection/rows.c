/*
 * The "rows" mode: the schema and one session's rows are copied into a new database, within one read transaction.
 * No index is ever copied, since it holds the words and keys of all sessions: each is built from the copied rows.
 */
#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "projection/copy.h"
#include "projection/projection.h"
#include "projection/references.h"

#define LOCK_WAIT_MS 5000

static void copy_pragma(struct copy *copy, const char *name)
{
	_cleanup_statement_ sqlite3_stmt *get = copy_prepare(copy, copy->from, "PRAGMA %s", name);

	if (copy_step(copy, get))
		copy_run(copy, copy->to, "PRAGMA %s = %Q", name, copy_text(get, 0));
}

static void report(struct copy *copy, const char *list, json_t *item)
{
	json_array_append_new(json_object_get(copy->report, list), item);
}

static bool is_whole(const json_t *rule)
{
	return text_equal(json_string_value(rule), "*");
}

static const json_t *rule_of(const struct copy *copy, const char *table)
{
	const char *name;
	json_t *rule;

	json_object_foreach (copy->tables, name, rule)
		if (!sqlite3_stricmp(name, table))
			return rule;
	return NULL;
}

/* NULL for "*". */
static const char *column_of(const json_t *rule)
{
	return json_is_object(rule) ? json_get_string(rule, "column") : is_whole(rule) ? NULL : json_string_value(rule);
}

/* The stored columns, quoted, after the rowid where there is one. FTS4's language id is the hidden one after docid. */
static void list_columns(struct copy *copy, const char *table, struct buffer *names, struct buffer *placeholders)
{
	_cleanup_statement_ sqlite3_stmt *columns = copy_prepare(
		copy, copy->to,
		"WITH c AS (SELECT * FROM pragma_table_xinfo(%Q)) "
		"SELECT '_rowid_' FROM pragma_table_list(%Q) WHERE NOT wr UNION ALL "
		"SELECT printf('\"%%w\"', name) FROM c WHERE hidden = 0 OR "
		"name <> '__langid' AND cid - 1 IN (SELECT cid FROM c WHERE hidden = 1 AND name = 'docid')",
		table, table);

	while (copy_step(copy, columns)) {
		buffer_printf(names, "%s%s", names->length ? ", " : "", copy_text(columns, 0));
		buffer_add(placeholders, placeholders->length ? ", ?" : "?");
	}
}

/* Puts a column of the rows that were copied into a temporary table beside the store, and returns its number. */
static unsigned collect_keys(struct copy *copy, const char *table, const char *column)
{
	_cleanup_statement_ sqlite3_stmt *keys = NULL;
	_cleanup_statement_ sqlite3_stmt *insert = NULL;
	unsigned number = ++copy->key_tables;

	/* AS SELECT gives it the column's affinity. It may hide a table of the store, so those are named with "main.".
	 */
	copy_run(copy, copy->from, "CREATE TEMP TABLE keys%u AS SELECT t.\"%w\" AS value FROM main.\"%w\" AS t LIMIT 0",
		 number, column, table);
	keys = copy_prepare(copy, copy->to, "SELECT t.\"%w\" FROM \"%w\" AS t", column, table);
	insert = copy_prepare(copy, copy->from, "INSERT INTO temp.keys%u VALUES (?)", number);
	copy_transfer(copy, keys, insert);
	return number;
}

/* The column that a reference names in `parent`, its table. */
static const char *referenced_column(const json_t *rule, const char *parent)
{
	return json_get_string(rule, "references") + strlen(parent) + 1;
}

/*
 * In each condition the first test can use an index. The second keeps the column's collation and type from making "A"
 * equal "a", or the id "007" equal 7. The table's name keeps SQLite from taking an unknown column for a string.
 */
static sqlite3_stmt *select_rows(struct copy *copy, const char *table, const char *columns, const json_t *rule)
{
	const char *key = column_of(rule), *parent = reference_table(copy->tables, rule), *id = copy->session;
	const char *collation = key ? schema_collation(copy, table, key) : NULL;
	unsigned keys;

	if (!key)
		return copy_prepare(copy, copy->from, "SELECT %s FROM main.\"%w\"", columns, table);
	if (!parent)
		return copy_prepare(copy, copy->from,
				    "SELECT %s FROM main.\"%w\" AS t "
				    "WHERE t.\"%w\" COLLATE %s IN (%Q, CAST(%Q AS BLOB), CAST(%Q AS INTEGER)) "
				    "AND CAST(t.\"%w\" AS TEXT) = %Q COLLATE BINARY",
				    columns, table, key, collation, id, id, id, key, id);
	keys = collect_keys(copy, parent, referenced_column(rule, parent));
	return copy_prepare(copy, copy->from,
			    "SELECT %s FROM main.\"%w\" AS t WHERE t.\"%w\" COLLATE %s IN temp.keys%u "
			    "AND +t.\"%w\" COLLATE BINARY IN temp.keys%u",
			    columns, table, key, collation, keys, key, keys);
}

static void insert_rows(struct copy *copy, const struct object *table, const json_t *rule)
{
	_cleanup_buffer_ struct buffer columns = {0};
	_cleanup_buffer_ struct buffer placeholders = {0};
	_cleanup_statement_ sqlite3_stmt *rows = NULL;
	_cleanup_statement_ sqlite3_stmt *insert = NULL;

	list_columns(copy, table->name, &columns, &placeholders);
	rows = select_rows(copy, table->name, buffer_text(&columns), rule);
	insert = copy_prepare(copy, copy->to, "INSERT OR REPLACE INTO \"%w\" (%s) VALUES (%s)", table->name,
			      buffer_text(&columns), buffer_text(&placeholders));
	copy_transfer(copy, rows, insert);
}

/* Fills a table wholly or not at all. Without a rule it is a full-text index, and is rebuilt. */
static void fill(struct copy *copy, struct object *table, const json_t *rule)
{
	_cleanup_free_ char *cause = NULL;
	_cleanup_free_ char *text = NULL;

	copy_run(copy, copy->to, "SAVEPOINT fill");
	if (copy->cause)
		return;
	if (rule)
		insert_rows(copy, table, rule);
	else
		copy_run(copy, copy->to, "INSERT INTO \"%w\" (\"%w\") VALUES ('rebuild')", table->name, table->name);
	cause = copy_tolerate(copy);
	table->copied = rule && !cause;
	if (cause) {
		text = xasprintf("%s: %s",
				 rule ? "its rows cannot be copied"
				      : "it is contentless, or its content cannot be read, so it cannot be rebuilt",
				 cause);
		copy_leave_out(copy, table, "empty", text);
		copy_run(copy, copy->to, "ROLLBACK TO fill");
	}
	copy_run(copy, copy->to, "RELEASE fill");
}

/* A virtual table is an index, although it stores rows, if the trigger of a table that is not kept whole uses it. */
static const char *indexed_table(const struct copy *copy, const struct object *table)
{
	for (size_t i = 0; table->kind == OBJECT_VIRTUAL && i < copy->object_count; i++) {
		const struct object *trigger = &copy->objects[i];

		if (trigger->kind == OBJECT_TRIGGER && schema_trigger_uses(trigger, table->name) &&
		    !is_whole(rule_of(copy, trigger->table)))
			return trigger->table;
	}
	return NULL;
}

/* Why a table must stay empty under `rule`, which is NULL if the policy does not name it; or NULL. */
static char *why_empty(const struct copy *copy, const struct object *table, const json_t *rule)
{
	const char *parent = reference_table(copy->tables, rule), *source = indexed_table(copy, table);
	const struct object *referenced = parent ? schema_find_table(copy, parent) : NULL;
	const struct object *owner = schema_omitted_owner(copy, table);

	if (parent && !(referenced && referenced->copied))
		return xasprintf("it references \"%s\", of which no rows are copied", parent);
	if (source && (!rule || is_whole(rule)))
		return xasprintf("a trigger ties it to all sessions' rows of \"%s\"; select its rows by a column, or "
				 "by \"rowid\" with \"references\"",
				 source);
	if (owner && is_whole(rule))
		return xasprintf("it may hold all sessions' part of the virtual table \"%s\"", owner->name);
	return NULL;
}

/* A column that the store lacks is a mistake in the policy, so that failure is not tolerated. */
static void require_column(struct copy *copy, const char *table, const char *column)
{
	copy_run(copy, copy->to, "SELECT \"%w\".\"%w\" FROM \"%w\" LIMIT 0", table, column, table);
	if (copy->cause && !text_after(copy->cause, "no such column"))
		free(copy_tolerate(copy));
}

static void copy_table(struct copy *copy, const char *name, const json_t *rule)
{
	const char *column = column_of(rule), *parent = reference_table(copy->tables, rule);
	struct object *table = schema_find_table(copy, name);
	_cleanup_free_ char *cause = NULL;

	if (!table)
		report(copy, "absent", json_string(name));
	if (!table || table->omitted)
		return;
	if (table->kind != OBJECT_TABLE && table->kind != OBJECT_VIRTUAL) {
		report(copy, "ignored", json_string(name));
		return;
	}
	cause = why_empty(copy, table, rule);
	if (cause) {
		copy_leave_out(copy, table, "empty", cause);
		return;
	}
	if (column)
		require_column(copy, name, column);
	if (parent)
		require_column(copy, parent, referenced_column(rule, parent));
	if (column && table->kind == OBJECT_TABLE && !schema_is_indexed(copy, table->name, column))
		report(copy, "unindexed",
		       json_pack("{s:s, s:s, s:b}", "table", name, "column", column, "needs_binary",
				 schema_has_host_collation(copy, table->name, column)));
	fill(copy, table, rule);
}

/* Each table after the one that it references. */
static void copy_tables(struct copy *copy)
{
	size_t left = json_object_size(copy->tables);
	const char *name;
	json_t *rule;

	for (int depth = 0; left && depth <= REFERENCE_DEPTH_LIMIT; depth++) {
		json_object_foreach (copy->tables, name, rule) {
			if (!copy->cause && reference_depth(copy->tables, rule) == depth) {
				copy_table(copy, name, rule);
				left--;
			}
		}
	}
}

static void build_virtual_indexes(struct copy *copy)
{
	for (size_t i = 0; i < copy->object_count; i++) {
		struct object *table = &copy->objects[i];
		_cleanup_free_ char *cause = NULL;

		if (table->kind == OBJECT_SEARCH)
			fill(copy, table, NULL);
		else if (table->kind == OBJECT_VIRTUAL && !table->omitted && !rule_of(copy, table->name))
			cause = why_empty(copy, table, NULL);
		if (cause)
			copy_leave_out(copy, table, "empty", cause);
	}
}

/* Reading the schema starts the transaction, and tells the encoding. */
static void begin_reading(struct copy *copy)
{
	copy_run(copy, copy->from, "PRAGMA temp_store = MEMORY");
	copy_run(copy, copy->from, "BEGIN");
	copy_run(copy, copy->from, "SELECT count(*) FROM sqlite_schema");
	if (!copy->cause || !text_after(copy->cause, "malformed database schema"))
		return;
	/*
	 * The host program may have a newer SQLite. This pragma skips what cannot be parsed, and the store stays
	 * read-only. It is not set from the start, because it also excuses a file that is cut short.
	 */
	free(TAKE(copy->cause));
	copy_run(copy, copy->from, "PRAGMA writable_schema = ON");
	copy_run(copy, copy->from, "SELECT count(*) FROM sqlite_schema");
}

static void copy_database(struct copy *copy)
{
	begin_reading(copy);
	copy_pragma(copy, "encoding");
	copy_pragma(copy, "user_version");
	copy_pragma(copy, "application_id");
	copy_run(copy, copy->to, "PRAGMA temp_store = MEMORY");
	copy_run(copy, copy->to, "PRAGMA ignore_check_constraints = ON");
	copy_run(copy, copy->to, "BEGIN");
	schema_create_tables(copy);
	copy_tables(copy);
	build_virtual_indexes(copy);
	schema_finish(copy);
	copy_run(copy, copy->to, "COMMIT");
}

static char *to_uri(const char *path, bool immutable)
{
	struct buffer uri = {0};

	buffer_add(&uri, "file:");
	for (; *path; path++)
		buffer_printf(&uri, strchr("%?#", *path) ? "%%%02x" : "%c", *path);
	buffer_add(&uri, immutable ? "?immutable=1" : "");
	return buffer_take(&uri);
}

static void serialize(struct copy *copy, struct buffer *out)
{
	sqlite3_int64 size = 0;
	unsigned char *bytes = sqlite3_serialize(copy->to, "main", &size, 0);

	if (!bytes && size)
		alloc_fail();
	buffer_append(out, bytes, (size_t)size);
	sqlite3_free(bytes);
}

int projection_rows(const char *path, bool immutable, json_t *tables, const char *session, struct buffer *out,
		    struct projected *ret)
{
	_cleanup_free_ char *uri = to_uri(path, immutable);
	_cleanup_json_ json_t *found =
		json_pack("{s:[], s:[], s:[], s:[]}", "left_out", "absent", "ignored", "unindexed");
	struct copy copy = {.session = session, .tables = tables, .report = found};

	if (sqlite3_open_v2(uri, &copy.from, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOFOLLOW, NULL) !=
	    SQLITE_OK) {
		copy_fail(&copy, copy.from);
	} else if (sqlite3_open(":memory:", &copy.to) != SQLITE_OK) {
		copy_fail(&copy, copy.to);
	} else {
		sqlite3_busy_timeout(copy.from, LOCK_WAIT_MS);
		copy_database(&copy);
	}
	sqlite3_close(copy.from);
	if (!copy.cause) {
		serialize(&copy, out);
		ret->report = TAKE(found);
	}
	sqlite3_close(copy.to);
	schema_free(&copy);
	ret->cause = copy.cause;
	return copy.cause ? -1 : 0;
}
