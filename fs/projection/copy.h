/*
 * One copy from a shared SQLite store into a new database, for the "rows" mode. The first failure is kept in `cause`,
 * and every later step does nothing until copy_tolerate() clears it.
 */
#pragma once

#include <jansson.h>
#include <sqlite3.h>
#include <stdbool.h>

#include "base/cleanup.h"

#define _cleanup_statement_ _cleanup_(copy_finalize)

enum object_kind {
	OBJECT_TABLE,
	OBJECT_VIEW,
	OBJECT_VIRTUAL, /* a virtual table that stores its own rows */
	OBJECT_SHADOW,  /* a table in which a virtual table keeps its data */
	OBJECT_INDEX,
	OBJECT_TRIGGER,
	OBJECT_SEARCH,  /* a full-text index that does not store the text: external content, or contentless */
	OBJECT_DERIVED, /* what SQLite fills by itself: sqlite_sequence, or a virtual table that stores nothing */
};

/* A row of the store's sqlite_schema. */
struct object {
	char *type, *name, *table, *sql;
	enum object_kind kind;
	bool omitted; /* it could not be created */
	bool copied;  /* it holds the rows that the policy selects */
};

struct copy {
	sqlite3 *from, *to;
	const char *session;
	json_t *tables; /* of the policy */
	struct object *objects;
	size_t object_count;
	unsigned key_tables; /* temporary tables made so far */
	json_t *report;      /* as in struct projected */
	char *cause;
	int code; /* SQLite's, with `cause` */
};

void copy_finalize(sqlite3_stmt **statement);
/* Takes the failure from `db`. */
void copy_fail(struct copy *copy, sqlite3 *db);
/* Formats are SQLite's, with %w for a quoted name. NULL on failure. */
sqlite3_stmt *copy_prepare(struct copy *copy, sqlite3 *db, const char *format, ...);
/* Runs a statement up to its first row, and returns whether there is one. */
bool copy_run(struct copy *copy, sqlite3 *db, const char *format, ...);
/* Whether there is a row. After the last one, `copy->cause` tells the end from a failure. */
bool copy_step(struct copy *copy, sqlite3_stmt *statement);
const char *copy_text(sqlite3_stmt *statement, int column);
/* Runs `insert` with each row of `rows`. */
void copy_transfer(struct copy *copy, sqlite3_stmt *rows, sqlite3_stmt *insert);

/* Adds to the report's "left_out". `state` is "omitted" or "empty". */
void copy_leave_out(struct copy *copy, const struct object *object, const char *state, const char *cause);
/*
 * Clears a failure that is SQLITE_ERROR, and returns its cause; otherwise NULL. That code means SQL which this SQLite
 * cannot run, as for want of a collation, function, module or tokenizer. A damaged or locked store has other codes.
 */
char *copy_tolerate(struct copy *copy);

/* Reads the store's schema, and creates its tables and views. */
void schema_create_tables(struct copy *copy);
/* Creates indexes and triggers. After the rows, so that no trigger fires. */
void schema_finish(struct copy *copy);
void schema_free(struct copy *copy);
struct object *schema_find_table(const struct copy *copy, const char *name);
/* An omitted virtual table whose data `table` may hold, to judge by its name; or NULL. */
const struct object *schema_omitted_owner(const struct copy *copy, const struct object *table);
bool schema_trigger_uses(const struct object *trigger, const char *table);
/* What to compare a column by: its own collation, or BINARY if that is the host program's. */
const char *schema_collation(struct copy *copy, const char *table, const char *column);
bool schema_has_host_collation(struct copy *copy, const char *table, const char *column);
/* Whether the store can find the rows with a given value in `column` without reading the whole table. */
bool schema_is_indexed(struct copy *copy, const char *table, const char *column);
