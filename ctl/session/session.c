#include "session/session.h"

#include <dirent.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/message.h"
#include "base/process.h"
#include "base/text.h"
#include "server/session-dir.h"
#include "session/amendments.h"

#define END_LIMIT (30 * SECOND)
#define PING_LIMIT (8 * SECOND)
#define ANSWER_LIMIT (60 * SECOND)

int registry_open(struct registry *ret, struct error *err)
{
	*ret = (struct registry){0};
	return dirs_make(&ret->dirs, err) < 0 ? -1 : store_open(ret->dirs.state_dir, &ret->store, err);
}

void registry_close(struct registry *registry)
{
	store_closep(&registry->store);
	dirs_clear(&registry->dirs);
}

static int ask_once(const struct session *session, const json_t *request, int64_t deadline, json_t **ret_reply)
{
	_cleanup_close_ int fd = session_dir_connect(session->runtime_dir, session->view_name);
	int r = fd < 0 ? fd : message_send(fd, request);

	if (r == 0)
		r = clock_wait_readable(fd, deadline);
	return r < 0 ? r : message_receive(fd, ret_reply);
}

int session_ask(const struct session *session, json_t *request, json_t **ret_reply, struct error *err)
{
	int64_t deadline =
		clock_now() + (text_equal(json_get_string(request, "command"), "ping") ? PING_LIMIT : ANSWER_LIMIT);
	_cleanup_json_ json_t *reply = NULL;
	int r;

	while (((r = ask_once(session, request, deadline, &reply)) == -ECONNRESET || r == -EPIPE || r == -EAGAIN) &&
	       clock_now() < deadline)
		clock_sleep(MILLISECOND);
	json_decref(request);
	if (r == -ESRCH)
		return error_set(err, ERR_SESSION_NOT_OPEN, "the view of session %s has ended", session->id);
	if (r < 0)
		return error_set_errno(err, ERR_SERVER_UNRESPONSIVE, r, "the server of session %s does not answer",
				       session->id);
	if (message_check(reply, err) < 0)
		return -1;
	if (ret_reply)
		*ret_reply = TAKE(reply);
	return 0;
}

/* The keeper is the process that listens on the socket, so SO_PEERCRED gives its pid. */
int session_watch_keeper(const struct session *session, struct error *err)
{
	_cleanup_close_ int fd = session_dir_connect(session->runtime_dir, session->view_name);
	_cleanup_close_ int pid_fd = -1;
	struct ucred peer = {0};
	int r = fd < 0 ? fd
		       : negative_errno(getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}));

	if (r == 0)
		r = pid_fd = process_open(peer.pid);
	/* If the keeper still listens, its pid had not been reused when the pidfd was opened. */
	if (r == -ESRCH || !session_dir_is_served(session->runtime_dir, session->view_name))
		return error_set(err, ERR_SESSION_NOT_OPEN, "the view of session %s has ended", session->id);
	if (r < 0)
		return error_set_errno(err, ERR_SERVER_UNRESPONSIVE, r, "cannot reach the keeper of session %s",
				       session->id);
	return take_fd(&pid_fd);
}

int session_end_keeper(struct session *session, bool lend_lock, struct error *err)
{
	_cleanup_close_ int keeper_fd = session_watch_keeper(session, err);

	if (keeper_fd < 0 && err->code == ERR_SESSION_NOT_OPEN)
		error_clear(err);
	if (keeper_fd < 0)
		return err->code ? -1 : 0;
	process_signal(keeper_fd, SIGTERM);
	process_signal(keeper_fd, SIGCONT);
	if (lend_lock)
		session_unlock(session);
	if (clock_wait_readable(keeper_fd, clock_now() + END_LIMIT) < 0)
		return error_set(err, ERR_SERVER_UNRESPONSIVE, "the server of session %s has not ended", session->id);
	return lend_lock ? session_lock_record(session->registry, session->id, session, err) : 0;
}

/* Amendments end with the view. */
static void drop_amendments(struct spec *spec)
{
	struct spec plain;

	if (!json_object_get(spec->json, "amendments"))
		return;
	amendments_strip(spec, &plain);
	spec_clear(spec);
	*spec = plain;
}

/* No id has a dot at its start, or a plus sign. */
#define VIEW_PREFIX ".wrap-%s+"

char *session_new_view_name(const char *id)
{
	return xasprintf(VIEW_PREFIX "%.12s", id, digest_random().hex);
}

void session_list_views(const struct session *session, struct strings *out)
{
	_cleanup_free_ char *prefix = xasprintf(VIEW_PREFIX, session->id);
	DIR *directory = opendir(session->runtime_dir);

	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if (text_after(entry->d_name, prefix))
			strings_add(out, entry->d_name);
	if (directory)
		closedir(directory);
}

/* The record follows the latest call, and an earlier one may outlast that. */
static void choose_view(struct session *session)
{
	_cleanup_strings_ struct strings views = {0};

	free(session->view_name);
	session->view_name = xstrdup(session->spec.wrap ? session->spec.view_name : session->id);
	if (!session->spec.wrap ||
	    (session->state == SESSION_DEAD && session_dir_is_served(session->runtime_dir, session->view_name)))
		return;
	session_list_views(session, &views);
	for (size_t i = 0; i < views.count; i++) {
		if (!session_dir_is_served(session->runtime_dir, views.items[i]))
			continue;
		free(session->view_name);
		session->view_name = xstrdup(views.items[i]);
		session->state = SESSION_DEAD;
		return;
	}
}

static int read_record(struct session *session, struct error *err)
{
	bool open;

	json_decref(TAKE(session->record));
	spec_clear(&session->spec);
	if (store_find_session(session->registry->store, session->id, &session->record, err) < 0)
		return -1;
	if (session->record && spec_from_json(json_object_get(session->record, "spec"), &session->spec) < 0)
		return error_set(err, ERR_STATE_CORRUPT, "the record of session %s in %s/state.db is damaged",
				 session->id, session->registry->dirs.state_dir);
	open = text_equal(json_get_string(session->record, "state"), "open");
	session->state = open ? SESSION_DEAD : session->record ? SESSION_CLOSED : SESSION_UNKNOWN;
	if (!open)
		drop_amendments(&session->spec);
	/* A cron job and a login shell may differ in XDG_RUNTIME_DIR, and must not take each other's views for dead. */
	if (!session->locked) {
		free(session->runtime_dir);
		session->runtime_dir =
			xstrdup((open || session->spec.wrap) && access(session->spec.runtime_dir, F_OK) == 0
					? session->spec.runtime_dir
					: session->registry->dirs.runtime_dir);
	}
	choose_view(session);
	return 0;
}

/* Completes the state that read_record() has found. */
static int read_state(struct session *session, struct error *err)
{
	_cleanup_json_ json_t *reply = NULL;
	struct spec live;

	if (session->state != SESSION_DEAD)
		return 0;
	while (session_ask(session, json_pack("{s:s}", "command", "ping"), &reply, err) < 0) {
		if (err->code != ERR_SESSION_NOT_OPEN)
			return -1;
		error_clear(err);
		/* It may have closed since the record was read. */
		if (read_record(session, err) < 0)
			return -1;
		if (!session->spec.wrap || !session_dir_is_served(session->runtime_dir, session->view_name))
			return 0;
	}
	/* Prefer the spec that the server enforces to the recorded one. */
	if (spec_from_json(json_object_get(reply, "spec"), &live) < 0)
		return error_set(err, ERR_SERVER_FAILED, "the server of session %s gave an answer that makes no sense",
				 session->id);
	spec_clear(&session->spec);
	session->spec = live;
	session->server = json_incref(json_object_get(reply, "server"));
	session->state = SESSION_OPEN;
	return 0;
}

int session_lock_record(struct registry *registry, const char *id, struct session *ret, struct error *err)
{
	ret->registry = registry;
	ret->id = id;
	if (session_id_check(id, err) < 0 || read_record(ret, err) < 0)
		return -1;
	close_fd(&ret->lock_fd);
	ret->lock_fd = session_dir_lock(ret->runtime_dir, id, err);
	ret->locked = ret->lock_fd >= 0;
	return ret->locked ? read_record(ret, err) : -1;
}

int session_lock(struct registry *registry, const char *id, struct session *ret, struct error *err)
{
	json_decref(TAKE(ret->server));
	return session_lock_record(registry, id, ret, err) < 0 ? -1 : read_state(ret, err);
}

void session_unlock(struct session *session)
{
	if (session->locked)
		session_dir_unlock(session->lock_fd, session->runtime_dir, session->id);
	session->locked = false;
}

int session_get(struct registry *registry, const char *id, struct session *ret, struct error *err)
{
	ret->registry = registry;
	ret->id = id;
	if (session_id_check(id, err) < 0 || read_record(ret, err) < 0 || read_state(ret, err) < 0)
		return -1;
	/* A view that is just being opened has its record before its server. Its opener holds the lock until then. */
	if (ret->state == SESSION_DEAD && session_lock(registry, id, ret, err) < 0)
		return -1;
	session_unlock(ret);
	return ret->record ? 0 : error_set(err, ERR_SESSION_NOT_FOUND, "there is no session %s", id);
}

void session_clear(struct session *session)
{
	session_unlock(session);
	close_fd(&session->lock_fd);
	json_decref(session->record);
	json_decref(session->server);
	spec_clear(&session->spec);
	free(session->runtime_dir);
	free(session->view_name);
	*session = (struct session)SESSION_INIT;
}

const char *session_state_name(enum session_state state)
{
	static const char *const names[] = {"unknown", "closed", "dead", "open"};

	return names[state];
}

int session_require_open(const struct session *session, struct error *err)
{
	if (session->state == SESSION_UNKNOWN)
		return error_set(err, ERR_SESSION_NOT_FOUND, "there is no session %s", session->id);
	if (session->state != SESSION_OPEN)
		return error_set(err, ERR_SESSION_NOT_OPEN, "session %s is %s", session->id,
				 session_state_name(session->state));
	return 0;
}
