/* One SQL statement, with JSON in and out. For the store's own files. */
#pragma once

#include "base/json.h"
#include "store/store.h"

/* For a column that holds milliseconds: the text form of a time in isoview's output. */
#define SQL_TIME(column) "strftime('%Y-%m-%dT%H:%M:%fZ', " column " / 1000.0, 'unixepoch')"
#define SQL_NOW "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)"

/*
 * Takes the reference to `parameters`, an array or NULL; an object or array among them is bound as JSON text. Each row
 * becomes an object keyed by column name. Returns the number of rows changed.
 */
int store_query(struct store *store, const char *sql, json_t *parameters, json_t **ret_rows, struct error *err);
/* The first row, or NULL. */
int store_query_row(struct store *store, const char *sql, json_t *parameters, json_t **ret_row, struct error *err);
/* Replaces a member that holds JSON as text with its value. */
int store_decode(struct store *store, json_t *row, const char *key, struct error *err);
