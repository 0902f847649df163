#include "session/log.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "session/wrapped.h"

/* The server is asked, and never writes to a follower: one that has stopped reading cannot hold up the view. */
#define POLL_INTERVAL (200 * MILLISECOND)

/* Appends what a refusal has in common with its repeats. */
static void add_identity(json_t *line, struct buffer *key)
{
	_cleanup_json_ json_t *identity = json_copy(line);

	json_object_del(identity, "time");
	json_object_del(identity, "time_ms");
	json_object_del(identity, "count");
	json_print(key, identity, JSON_COMPACT | JSON_SORT_KEYS);
}

static int saved_refusals(const struct session *session, int64_t since_ms, json_t **ret_log, struct error *err)
{
	_cleanup_json_ json_t *refusals = NULL;
	_cleanup_json_ json_t *record = NULL;

	if (store_find_session(session->registry->store, session->id, &record, err) < 0 ||
	    store_list_refusals(session->registry->store, session->id, since_ms, &refusals, err) < 0)
		return -1;
	*ret_log = json_pack("{s:O, s:I}", "refusals", refusals, "dropped", json_get_integer(record, "dropped"));
	return 0;
}

static void add_line(json_t *by_identity, json_t *line)
{
	_cleanup_buffer_ struct buffer key = {0};
	json_t *known;
	json_int_t count;

	add_identity(line, &key);
	known = json_object_get(by_identity, key.data);
	count = json_get_integer(known, "count") + json_get_integer(line, "count");
	if (!known || json_get_integer(line, "time_ms") > json_get_integer(known, "time_ms"))
		json_object_set(by_identity, key.data, line);
	json_object_set_new(json_object_get(by_identity, key.data), "count", json_integer(count));
}

static int compare_times(const void *one, const void *other)
{
	json_int_t a = json_get_integer(*(json_t *const *)one, "time_ms"),
		   b = json_get_integer(*(json_t *const *)other, "time_ms");

	return (a > b) - (a < b);
}

static json_t *add_up(const json_t *logs, int64_t since_ms)
{
	_cleanup_json_ json_t *by_identity = json_object();
	_cleanup_free_ json_t **sorted = NULL;
	json_t *lines = json_array(), *log, *line;
	json_int_t dropped = 0;
	size_t i, k, count = 0;
	const char *key;

	json_array_foreach (logs, i, log) {
		dropped += json_get_integer(log, "dropped");
		json_array_foreach (json_object_get(log, "refusals"), k, line)
			add_line(by_identity, line);
	}
	sorted = xcalloc(json_object_size(by_identity), sizeof(json_t *));
	json_object_foreach (by_identity, key, line)
		if (json_get_integer(line, "time_ms") >= since_ms)
			sorted[count++] = line;
	qsort(sorted, count, sizeof(json_t *), compare_times);
	for (i = 0; i < count; i++)
		json_array_append(lines, sorted[i]);
	return json_pack("{s:o, s:I}", "refusals", lines, "dropped", dropped);
}

/* A view that still answers after state.db was read has not added to it yet. If one has ended, this starts again. */
static int wrapped_refusals(const struct session *session, int64_t since_ms, json_t **ret_log, struct error *err)
{
	_cleanup_json_ json_t *request = json_pack("{s:s, s:i}", "command", "log", "since_ms", 0);

	for (;;) {
		_cleanup_strings_ struct strings views = {0};
		_cleanup_json_ json_t *logs = json_array();
		json_t *saved;
		int ended;

		wrapped_list_open(session, &views);
		if (saved_refusals(session, 0, &saved, err) < 0)
			return -1;
		json_array_append_new(logs, saved);
		ended = wrapped_ask_all(session, &views, request, logs, err);
		if (ended == 0)
			*ret_log = add_up(logs, since_ms);
		if (ended <= 0)
			return ended;
	}
}

int session_refusals(const struct session *session, int64_t since_ms, json_t **ret_log, struct error *err)
{
	if (session->spec.wrap)
		return wrapped_refusals(session, since_ms, ret_log, err);
	if (session->state == SESSION_OPEN) {
		if (session_ask(session, json_pack("{s:s, s:I}", "command", "log", "since_ms", (json_int_t)since_ms),
				ret_log, err) == 0)
			return 0;
		if (err->code != ERR_SESSION_NOT_OPEN)
			return -1;
		error_clear(err);
	}
	return saved_refusals(session, since_ms, ret_log, err);
}

int session_log_program(const struct session *session, const char *path, struct error *err)
{
	_cleanup_json_ json_t *reply = NULL;

	if (session->state != SESSION_OPEN)
		return store_add_refused_program(session->registry->store, session->id, path, err);
	return session_ask(session, json_pack("{s:s, s:o}", "command", "refused_program", "path", json_text(path)),
			   &reply, err);
}

/* `counts` holds the count that was last reported for each refusal. */
static json_t *take_changed_lines(const json_t *lines, json_t *counts)
{
	json_t *news = json_array(), *line;
	size_t i;

	json_array_foreach (lines, i, line) {
		_cleanup_buffer_ struct buffer key = {0};

		add_identity(line, &key);
		if (json_get_integer(line, "count") <= json_get_integer(counts, key.data))
			continue;
		json_object_set(counts, key.data, json_object_get(line, "count"));
		json_array_append(news, line);
	}
	return news;
}

int session_follow(const struct session *session, refusal_listener *listener, void *data, struct error *err)
{
	_cleanup_close_ int keeper_fd = session->state == SESSION_OPEN ? session_watch_keeper(session, err) : -1;
	_cleanup_json_ json_t *counts = json_object();
	bool ended = keeper_fd < 0;

	if (err->code && err->code != ERR_SESSION_NOT_OPEN)
		return -1;
	error_clear(err);
	for (int64_t since_ms = 0;;) {
		int64_t now_ms = clock_wall() / MILLISECOND;
		_cleanup_json_ json_t *log = NULL;
		_cleanup_json_ json_t *news = NULL;

		/*
		 * Fetch the whole log at the end, as an exiting server may not have saved it yet, and if the clock went
		 * back.
		 */
		if (session_refusals(session, ended || now_ms < since_ms ? 0 : since_ms, &log, err) < 0)
			return -1;
		news = take_changed_lines(json_object_get(log, "refusals"), counts);
		if (!listener(data, news, json_get_integer(log, "dropped")) || ended)
			return 0;
		since_ms = now_ms;
		ended = clock_wait_readable(keeper_fd, clock_now() + POLL_INTERVAL) == 0;
	}
}
