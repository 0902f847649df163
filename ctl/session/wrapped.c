#include "session/wrapped.h"

#include "server/private-remove.h"
#include "server/session-dir.h"

/* For session_ask() and the like. It owns nothing. */
static struct session with_view(const struct session *session, char *name)
{
	struct session copy = *session;

	copy.view_name = name;
	return copy;
}

void wrapped_list_open(const struct session *session, struct strings *out)
{
	_cleanup_strings_ struct strings views = {0};

	session_list_views(session, &views);
	for (size_t i = 0; i < views.count; i++)
		if (session_dir_is_served(session->runtime_dir, views.items[i]))
			strings_add(out, views.items[i]);
}

int wrapped_ask_all(const struct session *session, const struct strings *views, json_t *request, json_t *replies,
		    struct error *err)
{
	int ended = 0;

	for (size_t i = 0; i < views->count; i++) {
		struct session view = with_view(session, views->items[i]);
		json_t *reply;

		if (session_ask(&view, json_incref(request), &reply, err) == 0) {
			json_array_append_new(replies, reply);
			continue;
		}
		if (err->code != ERR_SESSION_NOT_OPEN)
			return -1;
		error_clear(err);
		ended++;
	}
	return ended;
}

static int remove_view(const struct session *session, const char *name, struct error *err)
{
	_cleanup_close_ int lock_fd = session_dir_lock(session->runtime_dir, name, err);

	if (lock_fd < 0 || private_dir_remove(session->registry->dirs.state_dir, name, err) < 0 ||
	    session_dir_clean(session->runtime_dir, name, err) < 0)
		return -1;
	session_dir_unlock(lock_fd, session->runtime_dir, name);
	return 0;
}

int wrapped_sweep(const struct session *session, struct error *err)
{
	_cleanup_strings_ struct strings views = {0};

	/* None of them is still starting: a call holds the session's lock until its servers listen. */
	session_list_views(session, &views);
	for (size_t i = 0; i < views.count; i++)
		if (!session_dir_is_served(session->runtime_dir, views.items[i]) &&
		    remove_view(session, views.items[i], err) < 0)
			return -1;
	return 0;
}

int wrapped_close(struct session *session, bool force, struct error *err)
{
	_cleanup_strings_ struct strings views = {0};

	wrapped_list_open(session, &views);
	if (views.count && !force)
		return error_set(err, ERR_SESSION_ALIVE, "session %s still has a running process", session->id);
	for (size_t i = 0; i < views.count; i++) {
		struct session view = with_view(session, views.items[i]);

		if (session_end_keeper(&view, false, err) < 0)
			return -1;
	}
	if (wrapped_sweep(session, err) < 0 ||
	    store_close_session(session->registry->store, session->id, NULL, err) < 0)
		return -1;
	return 0;
}
