/* The "rows" mode: the schema and one session's rows are copied into a new database, within one read transaction. */
#include <sqlite3.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "projection/projection.h"

#define LOCK_WAIT_MS 5000
#define _cleanup_statement_ _cleanup_(finalize)

struct copy {
	sqlite3 *from, *to;
	const char *session;
	char *cause;
	struct projected *result;
};

static void finalize(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

/* SQLITE_NOMEM must not be mistaken for a corrupt store, an empty text or a table without a rowid. */
static void check_memory(sqlite3 *db)
{
	if (sqlite3_errcode(db) == SQLITE_NOMEM)
		alloc_fail();
}

static int fail(struct copy *copy, sqlite3 *db)
{
	check_memory(db);
	if (!copy->cause)
		copy->cause = xstrdup(sqlite3_errmsg(db));
	return -1;
}

/* The format is SQLite's, with %w for a quoted name. NULL on failure. */
static sqlite3_stmt *prepare(struct copy *copy, sqlite3 *db, const char *format, ...)
{
	sqlite3_stmt *statement = NULL;
	va_list arguments;
	char *sql;

	va_start(arguments, format);
	sql = sqlite3_vmprintf(format, arguments);
	va_end(arguments);
	if (!sql)
		alloc_fail();
	if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
		fail(copy, db);
	sqlite3_free(sql);
	return statement;
}

/* Whether there is a row. After the last one, `copy->cause` tells the end from a failure. */
static bool step(struct copy *copy, sqlite3_stmt *statement)
{
	int code = statement && !copy->cause ? sqlite3_step(statement) : SQLITE_DONE;

	if (code != SQLITE_ROW && code != SQLITE_DONE)
		fail(copy, sqlite3_db_handle(statement));
	return code == SQLITE_ROW;
}

static const char *text_at(sqlite3_stmt *statement, int column)
{
	const unsigned char *text = sqlite3_column_text(statement, column);

	check_memory(sqlite3_db_handle(statement));
	return text ? (const char *)text : "";
}

static void execute(struct copy *copy, sqlite3 *db, const char *sql)
{
	_cleanup_statement_ sqlite3_stmt *statement = prepare(copy, db, "%s", sql);

	step(copy, statement);
}

static void copy_pragma(struct copy *copy, const char *name)
{
	_cleanup_statement_ sqlite3_stmt *get = prepare(copy, copy->from, "PRAGMA %s", name);
	_cleanup_statement_ sqlite3_stmt *set =
		step(copy, get) ? prepare(copy, copy->to, "PRAGMA %s = %Q", name, text_at(get, 0)) : NULL;

	step(copy, set);
}

/* Virtual tables go first. Each creates its own shadow tables, so objects that already exist are skipped. */
static void copy_schema(struct copy *copy, const char *types)
{
	_cleanup_statement_ sqlite3_stmt *objects =
		prepare(copy, copy->from,
			"SELECT name, sql FROM sqlite_schema WHERE type IN (%s) AND sql NOT NULL AND name NOT LIKE "
			"'sqlite\\_%%' ESCAPE '\\' "
			"ORDER BY sql NOT LIKE 'CREATE VIRTUAL%%', rowid",
			types);

	while (step(copy, objects)) {
		_cleanup_statement_ sqlite3_stmt *exists =
			prepare(copy, copy->to, "SELECT 1 FROM sqlite_schema WHERE name = %Q AND type IN (%s)",
				text_at(objects, 0), types);

		if (!step(copy, exists))
			execute(copy, copy->to, text_at(objects, 1));
	}
}

/* The stored columns, quoted, after the rowid where there is one. Empty if there is no such table. */
static void list_columns(struct copy *copy, const char *table, struct buffer *names, struct buffer *placeholders)
{
	_cleanup_statement_ sqlite3_stmt *columns =
		prepare(copy, copy->from,
			"SELECT printf('\"%%w\"', name) FROM pragma_table_xinfo(%Q) WHERE hidden = 0 AND EXISTS "
			"(SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = %Q COLLATE NOCASE)",
			table, table);
	bool rowid = sqlite3_table_column_metadata(copy->from, NULL, table, "_rowid_", NULL, NULL, NULL, NULL, NULL) ==
		     SQLITE_OK;

	check_memory(copy->from);
	while (step(copy, columns)) {
		buffer_printf(names, "%s%s", names->length ? ", " : rowid ? "_rowid_, " : "", text_at(columns, 0));
		buffer_add(placeholders, placeholders->length || rowid ? (placeholders->length ? ", ?" : "?, ?") : "?");
	}
}

static sqlite3_stmt *select_session_rows(struct copy *copy, const char *table, const char *columns, const char *key)
{
	if (!strcmp(key, "*"))
		return prepare(copy, copy->from, "SELECT %s FROM \"%w\"", columns, table);
	/*
	 * The first test can use an index. The second keeps the column's collation and type from making "A" equal "a",
	 * or "007" equal 7. The table's name keeps SQLite from taking an unknown column for a string.
	 */
	return prepare(copy, copy->from,
		       "SELECT %s FROM \"%w\" AS t WHERE t.\"%w\" IN (%Q, CAST(%Q AS BLOB), CAST(%Q AS INTEGER)) "
		       "AND CAST(t.\"%w\" AS TEXT) = %Q COLLATE BINARY",
		       columns, table, key, copy->session, copy->session, copy->session, key, copy->session);
}

static void copy_rows(struct copy *copy, const char *table, const char *key)
{
	_cleanup_buffer_ struct buffer columns = {0};
	_cleanup_buffer_ struct buffer placeholders = {0};
	_cleanup_statement_ sqlite3_stmt *rows = NULL;
	_cleanup_statement_ sqlite3_stmt *insert = NULL;

	list_columns(copy, table, &columns, &placeholders);
	if (!columns.length) {
		snprintf(copy->result->absent_table, sizeof(copy->result->absent_table), "%s", table);
		return;
	}
	rows = select_session_rows(copy, table, columns.data, key);
	insert = prepare(copy, copy->to, "INSERT OR REPLACE INTO \"%w\" (%s) VALUES (%s)", table, columns.data,
			 placeholders.data);
	while (step(copy, rows)) {
		for (int i = 0; i < sqlite3_column_count(rows); i++)
			if (sqlite3_bind_value(insert, i + 1, sqlite3_column_value(rows, i)) != SQLITE_OK)
				fail(copy, copy->to);
		step(copy, insert);
		sqlite3_reset(insert);
	}
}

static void copy_database(struct copy *copy, const json_t *tables)
{
	_cleanup_json_ json_t *names = json_deep_copy(tables);
	const char *table;
	json_t *key;

	execute(copy, copy->from, "BEGIN");
	/* Reading the schema starts the transaction, and tells the encoding. */
	execute(copy, copy->from, "SELECT count(*) FROM sqlite_schema");
	copy_pragma(copy, "encoding");
	copy_pragma(copy, "user_version");
	copy_pragma(copy, "application_id");
	execute(copy, copy->to, "PRAGMA ignore_check_constraints = ON");
	execute(copy, copy->to, "BEGIN");
	copy_schema(copy, "'table'");
	json_object_foreach (names, table, key)
		copy_rows(copy, table, json_string_value(key));
	/* After the rows, so that no trigger fires. */
	copy_schema(copy, "'index', 'view'");
	copy_schema(copy, "'trigger'");
	execute(copy, copy->to, "COMMIT");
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

int projection_rows(const char *path, bool immutable, const json_t *tables, const char *session, struct buffer *out,
		    struct projected *ret)
{
	_cleanup_free_ char *uri = to_uri(path, immutable);
	struct copy copy = {.session = session, .result = ret};

	*ret->absent_table = 0;

	if (sqlite3_open_v2(uri, &copy.from, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOFOLLOW, NULL) !=
	    SQLITE_OK) {
		fail(&copy, copy.from);
	} else if (sqlite3_open(":memory:", &copy.to) != SQLITE_OK) {
		fail(&copy, copy.to);
	} else {
		sqlite3_busy_timeout(copy.from, LOCK_WAIT_MS);
		copy_database(&copy, tables);
	}
	if (!copy.cause)
		serialize(&copy, out);
	sqlite3_close(copy.from);
	sqlite3_close(copy.to);
	ret->cause = copy.cause;
	return copy.cause ? -1 : 0;
}
