#include "projection/copy.h"

#include "base/alloc.h"
#include "base/json.h"

void copy_finalize(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

/* SQLITE_NOMEM must not be mistaken for a corrupt store or an empty text. */
static void check_memory(sqlite3 *db)
{
	if (sqlite3_errcode(db) == SQLITE_NOMEM)
		alloc_fail();
}

void copy_fail(struct copy *copy, sqlite3 *db)
{
	check_memory(db);
	if (copy->cause)
		return;
	copy->cause = xstrdup(sqlite3_errmsg(db));
	copy->code = sqlite3_errcode(db);
}

static sqlite3_stmt *prepare(struct copy *copy, sqlite3 *db, const char *format, va_list arguments)
{
	sqlite3_stmt *statement = NULL;
	char *sql = sqlite3_vmprintf(format, arguments);

	if (!sql)
		alloc_fail();
	if (!copy->cause && sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
		copy_fail(copy, db);
	sqlite3_free(sql);
	return statement;
}

sqlite3_stmt *copy_prepare(struct copy *copy, sqlite3 *db, const char *format, ...)
{
	sqlite3_stmt *statement;
	va_list arguments;

	va_start(arguments, format);
	statement = prepare(copy, db, format, arguments);
	va_end(arguments);
	return statement;
}

bool copy_run(struct copy *copy, sqlite3 *db, const char *format, ...)
{
	_cleanup_statement_ sqlite3_stmt *statement = NULL;
	va_list arguments;

	va_start(arguments, format);
	statement = prepare(copy, db, format, arguments);
	va_end(arguments);
	return copy_step(copy, statement);
}

bool copy_step(struct copy *copy, sqlite3_stmt *statement)
{
	int code = statement && !copy->cause ? sqlite3_step(statement) : SQLITE_DONE;

	if (code != SQLITE_ROW && code != SQLITE_DONE)
		copy_fail(copy, sqlite3_db_handle(statement));
	return code == SQLITE_ROW;
}

const char *copy_text(sqlite3_stmt *statement, int column)
{
	const unsigned char *text = sqlite3_column_text(statement, column);

	check_memory(sqlite3_db_handle(statement));
	return text ? (const char *)text : "";
}

void copy_transfer(struct copy *copy, sqlite3_stmt *rows, sqlite3_stmt *insert)
{
	while (copy_step(copy, rows)) {
		for (int i = 0; i < sqlite3_column_count(rows); i++)
			if (sqlite3_bind_value(insert, i + 1, sqlite3_column_value(rows, i)) != SQLITE_OK)
				copy_fail(copy, sqlite3_db_handle(insert));
		copy_step(copy, insert);
		sqlite3_reset(insert);
	}
}

void copy_leave_out(struct copy *copy, const struct object *object, const char *state, const char *cause)
{
	json_array_append_new(json_object_get(copy->report, "left_out"),
			      json_pack("{s:o, s:o, s:s, s:o}", "type", json_text(object->type), "name",
					json_text(object->name), "state", state, "cause", json_text(cause)));
}

char *copy_tolerate(struct copy *copy)
{
	return copy->code == SQLITE_ERROR ? TAKE(copy->cause) : NULL;
}
