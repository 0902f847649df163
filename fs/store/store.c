#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "store/query.h"

#define APPLICATION_ID 0x69736f76 /* "isov" */
#define BUSY_TIMEOUT (20 * SECOND)
#define SHORT_BUSY_TIMEOUT (200 * MILLISECOND)
/* The next process to open state.db reads all of the write-ahead log. */
#define SHORT_LOG ((off_t)512 * 1024)

static const char *const migrations[] = {
#include "migrations.inc"
};

struct store {
	sqlite3 *db;
	char *path;
	int64_t busy_since, busy_timeout;
	bool defers_checkpoint, needs_checkpoint;
};

static int error_from_sqlite(struct store *store, struct error *err)
{
	int code = sqlite3_errcode(store->db) & 0xff;
	int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(store->db) : 0;
	enum error_code ours = ERR_STATE_IO;

	if (code == SQLITE_NOMEM)
		alloc_fail();
	/* SQLITE_ERROR: our statements match our schema, so one that fails to compile means a damaged schema. */
	if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR)
		ours = ERR_STATE_CORRUPT;
	else if (code == SQLITE_BUSY || code == SQLITE_LOCKED || code == SQLITE_PROTOCOL)
		ours = ERR_STATE_BUSY;
	return error_set_errno(err, ours, cause, "%s: %s", store->path, sqlite3_errmsg(store->db));
}

static int bind_value(sqlite3_stmt *statement, int index, const json_t *value)
{
	struct buffer text = {0};

	if (json_is_null(value))
		return SQLITE_OK;
	if (json_is_string(value))
		return sqlite3_bind_text(statement, index, json_string_value(value), -1, SQLITE_STATIC);
	if (json_is_integer(value) || json_is_boolean(value))
		return sqlite3_bind_int64(statement, index, json_is_true(value) ? 1 : json_integer_value(value));
	json_print(&text, value, JSON_COMPACT);
	return sqlite3_bind_text(statement, index, buffer_take(&text), -1, free);
}

static json_t *read_row(sqlite3_stmt *statement)
{
	json_t *row = json_object();

	for (int i = 0; i < sqlite3_column_count(statement); i++) {
		int type = sqlite3_column_type(statement, i);
		const char *text = type == SQLITE_INTEGER ? NULL : (const char *)sqlite3_column_text(statement, i);
		const char *name = sqlite3_column_name(statement, i);

		if (!name || (!text && type == SQLITE_TEXT))
			alloc_fail();
		json_object_set_new(row, name,
				    type == SQLITE_INTEGER ? json_integer(sqlite3_column_int64(statement, i))
							   : json_text(text));
	}
	return row;
}

int store_query(struct store *store, const char *sql, json_t *parameters, json_t **ret_rows, struct error *err)
{
	_cleanup_json_ json_t *rows = json_array();
	sqlite3_stmt *statement = NULL;
	int code = sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL), r = 0;

	for (size_t i = 0; code == SQLITE_OK && i < json_array_size(parameters); i++)
		code = bind_value(statement, (int)i + 1, json_array_get(parameters, i));
	while ((code == SQLITE_OK || code == SQLITE_ROW) && (code = sqlite3_step(statement)) == SQLITE_ROW)
		json_array_append_new(rows, read_row(statement));
	if (code != SQLITE_DONE)
		r = error_from_sqlite(store, err);
	sqlite3_finalize(statement);
	json_decref(parameters);
	if (r == 0 && ret_rows)
		*ret_rows = TAKE(rows);
	return r < 0 ? r : sqlite3_changes(store->db);
}

int store_query_row(struct store *store, const char *sql, json_t *parameters, json_t **ret_row, struct error *err)
{
	_cleanup_json_ json_t *rows = NULL;

	if (store_query(store, sql, parameters, &rows, err) < 0)
		return -1;
	*ret_row = json_incref(json_array_get(rows, 0));
	return 0;
}

int store_decode(struct store *store, json_t *row, const char *key, struct error *err)
{
	const char *text = json_get_string(row, key);

	if (text && json_object_set_new(row, key, json_loads(text, 0, NULL)) < 0)
		return error_set(err, ERR_STATE_CORRUPT, "%s: a stored %s is not JSON", store->path, key);
	return 0;
}

static int execute(struct store *store, const char *sql, struct error *err)
{
	return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : error_from_sqlite(store, err);
}

int store_begin(struct store *store, bool durable, struct error *err)
{
	store->needs_checkpoint = store->needs_checkpoint || durable;
	return execute(store,
		       durable ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
			       : "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE",
		       err);
}

int store_end(struct store *store, int result, struct error *err)
{
	if (result >= 0 && execute(store, "COMMIT", err) < 0)
		result = -1;
	if (result < 0)
		sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
	return result;
}

int store_version(void)
{
	return (int)COUNT_OF(migrations);
}

/* In one snapshot. A single SELECT from pragma_user_version and its like takes several times as long to compile. */
static int read_header(struct store *store, json_t *header, struct error *err)
{
	static const char *const statements[] = {"PRAGMA user_version", "PRAGMA application_id",
						 "SELECT count(*) AS objects FROM sqlite_schema"};
	bool own_transaction = sqlite3_get_autocommit(store->db);
	int r = own_transaction ? execute(store, "BEGIN", err) : 0;

	for (size_t i = 0; r == 0 && i < COUNT_OF(statements); i++) {
		_cleanup_json_ json_t *row = NULL;

		r = store_query_row(store, statements[i], NULL, &row, err);
		json_object_update(header, row);
	}
	return own_transaction ? store_end(store, r, err) : r;
}

static int read_version(struct store *store, struct error *err)
{
	_cleanup_json_ json_t *row = json_object();
	json_int_t version;

	if (read_header(store, row, err) < 0)
		return -1;
	version = json_get_integer(row, "user_version");
	if (version > store_version())
		return error_set(err, ERR_STATE_TOO_NEW, "%s has format %lld, and this isoview knows formats up to %d",
				 store->path, version, store_version());
	if (version < 0 ||
	    (version ? json_get_integer(row, "application_id") != APPLICATION_ID : json_get_integer(row, "objects")))
		return error_set(err, ERR_STATE_CORRUPT, "%s is not an isoview state file", store->path);
	return (int)version;
}

static int apply_migrations(struct store *store, struct error *err)
{
	_cleanup_free_ char *stamp =
		xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID, store_version());
	/* Again, under the lock: another process may have got here first. */
	int version = read_version(store, err);

	for (; version >= 0 && version < store_version(); version++)
		if (execute(store, migrations[version], err) < 0)
			return -1;
	return version < 0 ? -1 : execute(store, stamp, err);
}

/* SQLite's own handler backs off to 100 ms, which starves a writer when hundreds of sessions start together. */
static int wait_while_busy(void *data, int attempts)
{
	struct store *store = data;

	if (!attempts)
		store->busy_since = clock_now();
	clock_sleep(attempts < 20 ? 200 * MICROSECOND : 3 * MILLISECOND);
	return clock_now() - store->busy_since < store->busy_timeout;
}

static int migrate(struct store *store, struct error *err)
{
	/* A change of the journal mode does not call the busy handler. */
	for (int attempts = 0; execute(store, "PRAGMA journal_mode = WAL", err) < 0; attempts++)
		if (err->code != ERR_STATE_BUSY || !wait_while_busy(store, attempts))
			return -1;
	error_clear(err);
	store->needs_checkpoint = true;
	if (store_begin(store, false, err) < 0)
		return -1;
	return store_end(store, apply_migrations(store, err), err);
}

/* Else each connection starts by filling pools that it can never give back. It must precede any thread. */
__attribute__((constructor)) static void configure_sqlite(void)
{
	sqlite3_config(SQLITE_CONFIG_PAGECACHE, NULL, 0, 0);
	sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0, 0);
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

/* Returns the schema version (PRAGMA user_version). */
static int open_file(struct store *store, int64_t busy_timeout, struct error *err)
{
	int version;

	store->busy_timeout = busy_timeout;
	if (sqlite3_open_v2(store->path, &store->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
		return error_from_sqlite(store, err);
	sqlite3_busy_handler(store->db, wait_while_busy, store);
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	version = read_version(store, err);
	if (version >= 0)
		sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
	return version;
}

/* Not SQLITE_OPEN_READONLY: such a connection makes the -wal and -shm files, and cannot remove them. */
int store_open_existing(const char *state_dir, struct store **ret_store, struct error *err)
{
	_cleanup_store_ struct store *store = xcalloc(1, sizeof(*store));

	store->path = path_join(state_dir, "state.db");
	if (open_file(store, SHORT_BUSY_TIMEOUT, err) < 0)
		return -1;
	*ret_store = TAKE(store);
	return 0;
}

int store_open(const char *state_dir, struct store **ret_store, struct error *err)
{
	_cleanup_store_ struct store *store = xcalloc(1, sizeof(*store));
	int version;

	store->path = path_join(state_dir, "state.db");
	/* SQLite would make it readable by all. mknod opens no descriptor, whose closing would drop SQLite's locks. */
	if (mknod(store->path, S_IFREG | 0600, 0) < 0 && errno != EEXIST)
		return error_set_errno(err, ERR_STATE_IO, errno, "cannot create %s", store->path);
	version = open_file(store, BUSY_TIMEOUT, err);
	if (version < 0)
		return -1;
	if (execute(store, "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL", err) < 0 ||
	    (version < store_version() && migrate(store, err) < 0))
		return -1;
	*ret_store = TAKE(store);
	return 0;
}

void store_defer_checkpoint(struct store *store)
{
	store->defers_checkpoint = true;
}

void store_release_memory(struct store *store)
{
	sqlite3_db_release_memory(store->db);
}

static bool log_is_short(const struct store *store)
{
	struct stat st;

	return stat(sqlite3_filename_wal(sqlite3_db_filename(store->db, "main")), &st) == 0 && st.st_size < SHORT_LOG;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	if (store->defers_checkpoint && !store->needs_checkpoint && log_is_short(store))
		sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_close(store->db);
	free(store->path);
	free(store);
}

int store_check_writable(struct store *store, struct error *err)
{
	_cleanup_free_ char *stamp = xasprintf("PRAGMA application_id = %d", APPLICATION_ID);

	return store_begin(store, true, err) < 0 ? -1 : store_end(store, execute(store, stamp, err), err);
}

int store_verify(struct store *store, struct error *err)
{
	_cleanup_json_ json_t *row = NULL;
	const char *result;

	if (store_query_row(store, "PRAGMA quick_check(1)", NULL, &row, err) < 0)
		return -1;
	result = json_get_string(row, "quick_check");
	return text_equal(result, "ok")
		       ? 0
		       : error_set(err, ERR_STATE_CORRUPT, "%s: %s", store->path, result ? result : "?");
}
