#include "session/restart.h"

#include <signal.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"
#include "server/session-dir.h"

#define RESTART_LIMIT (15 * SECOND)

int successor_find(struct successor *ret, struct error *err)
{
	_cleanup_free_ char *program = process_find_own("isoviewd", err);
	_cleanup_buffer_ struct buffer output = {0};
	uint64_t layout;

	if (!program)
		return -1;
	/* A view that is handed to a program that cannot start is lost. */
	if (process_capture((char *[]){program, (char[]){"--layout"}, NULL}, -1, 10 * SECOND, &output) != 0 ||
	    text_to_number(buffer_text(&output), INT32_MAX, &layout) < 0)
		return error_set(err, ERR_INSTALL_INCOMPLETE, "%s does not run, so no view was handed to it: %s",
				 program, buffer_text(&output));
	*ret = (struct successor){TAKE(program), (json_int_t)layout};
	return 0;
}

static int wait_for_successor(struct session *session, struct error *err)
{
	json_int_t before = json_get_integer(session->server, "upgrades");

	for (int64_t start = clock_now(); clock_now() - start < RESTART_LIMIT; clock_sleep(MILLISECOND)) {
		_cleanup_json_ json_t *reply = NULL;

		if (session_ask(session, json_pack("{s:s}", "command", "ping"), &reply, err) < 0)
			return -1;
		json_decref(session->server);
		session->server = json_incref(json_object_get(reply, "server"));
		if (json_get_integer(session->server, "upgrades") != before)
			return 0;
	}
	return error_set(err, ERR_SERVER_UNRESPONSIVE,
			 "session %s goes on with its old server, which did not hand over", session->id);
}

int session_restart(struct session *session, const struct successor *successor, struct error *err)
{
	_cleanup_free_ char *link = session_dir_successor_path(session->runtime_dir, session->view_name);
	_cleanup_close_ int keeper_fd = -1;
	int r;

	if (session_require_open(session, err) < 0 || (keeper_fd = session_watch_keeper(session, err)) < 0)
		return -1;
	if (json_get_integer(session->server, "layout") != successor->layout)
		return error_set(err, ERR_RESTART_INCOMPATIBLE, "%s cannot take over session %s from isoviewd %s",
				 successor->program, session->id, json_get_string(session->server, "version"));
	/*
	 * Name the program by a symlink, not through the worker: the worker handles untrusted requests, and must not
	 * choose what the keeper executes.
	 */
	unlink(link);
	if (symlink(successor->program, link) < 0)
		return error_set_errno(err, ERR_RUNTIME_IO, errno, "cannot make %s", link);
	process_signal(keeper_fd, SIGUSR1);
	r = wait_for_successor(session, err);
	unlink(link);
	return r;
}
