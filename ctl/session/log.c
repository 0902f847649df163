#include "session/log.h"

#include "base/clock.h"

/* The server is asked, and never writes to a follower: one that has stopped reading cannot hold up the view. */
#define POLL_INTERVAL (200 * MILLISECOND)

/* `counts` holds the count that was last reported for each refusal. */
int session_refusals(const struct session *session, int64_t since_ms, json_t **ret_log, struct error *err)
{
	_cleanup_json_ json_t *refusals = NULL;
	_cleanup_json_ json_t *record = NULL;

	if (session->state == SESSION_OPEN) {
		if (session_ask(session, json_pack("{s:s, s:I}", "command", "log", "since_ms", (json_int_t)since_ms),
				ret_log, err) == 0)
			return 0;
		if (err->code != ERR_SESSION_NOT_OPEN)
			return -1;
		error_clear(err);
	}
	if (store_find_session(session->registry->store, session->id, &record, err) < 0 ||
	    store_list_refusals(session->registry->store, session->id, since_ms, &refusals, err) < 0)
		return -1;
	*ret_log = json_pack("{s:O, s:I}", "refusals", refusals, "dropped", json_get_integer(record, "dropped"));
	return 0;
}

int session_log_program(const struct session *session, const char *path, struct error *err)
{
	_cleanup_json_ json_t *reply = NULL;

	if (session->state != SESSION_OPEN)
		return store_add_refused_program(session->registry->store, session->id, path, err);
	return session_ask(session, json_pack("{s:s, s:o}", "command", "refused_program", "path", json_text(path)),
			   &reply, err);
}

static json_t *take_changed_lines(const json_t *lines, json_t *counts)
{
	json_t *news = json_array(), *line;
	size_t i;

	json_array_foreach (lines, i, line) {
		_cleanup_json_ json_t *identity = json_copy(line);
		_cleanup_buffer_ struct buffer key = {0};

		json_object_del(identity, "time");
		json_object_del(identity, "time_ms");
		json_object_del(identity, "count");
		json_print(&key, identity, JSON_COMPACT | JSON_SORT_KEYS);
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
