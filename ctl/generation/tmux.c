#include "generation/tmux.h"

#include <limits.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/identity.h"
#include "base/process.h"
#include "base/text.h"

#define REPLY_TIMEOUT (5 * SECOND)
#define ATTEMPTS 5
#define PANE_FORMAT "#{session_name} #{pid}:#{start_time}:#{pane_id} #{pid} #{pane_pid} #{pane_dead}"

/* tmux would turn a dot into an underscore, and so give two ids one name. */
static char *session_name(const char *id)
{
	struct buffer name = {0};

	buffer_add(&name, "isoview-");
	for (; *id; id++)
		buffer_printf(&name, *id == '.' || *id == '_' ? "_%02x" : "%c", *id);
	return buffer_take(&name);
}

int tmux_check_installed(struct error *err)
{
	_cleanup_free_ char *program = process_find("tmux");

	return program ? 0 : error_set(err, ERR_TMUX_UNAVAILABLE, "tmux is not on PATH");
}

static int refuse(const char *reason, const char *verb, const char *cause, struct error *err)
{
	error_set(err, ERR_GEN_REFUSED, "tmux %s failed: %.*s", verb, (int)strcspn(cause, "\n"), cause);
	error_detail(err, "reason", json_string(reason));
	return error_hint(err, "check that \"tmux -L default list-sessions\" works, and try again");
}

static bool says_no_session(const char *answer)
{
	return text_after(answer, "can't find session") || text_after(answer, "no server running on ") ||
	       text_equal(answer, "no current target") ||
	       (text_after(answer, "error connecting to ") && strstr(answer, "(No such file or directory)"));
}

/* Returns 1 for success, and 0 if there is no such session. */
static int run_tmux(const char *const *words, char *const *more, struct buffer *answer, struct error *err)
{
	_cleanup_strings_ struct strings argv = {0};
	int64_t deadline = clock_now() + REPLY_TIMEOUT;
	int status, attempts = 0;

	if (tmux_check_installed(err) < 0)
		return -1;
	strings_push(&argv, process_find("tmux"));
	/* Name the server with -L: inside a pane of another server, $TMUX would select that one. */
	strings_add(&argv, "-L", "default");
	strings_add_all(&argv, words);
	if (more)
		strings_add_all(&argv, (const char *const *)more);
	/* A server exits with its last session, and drops the clients that reach it just then. */
	do {
		buffer_truncate(answer, 0);
		status = process_capture(argv.items, -1, deadline - clock_now(), answer);
	} while (status == 1 && text_after(buffer_text(answer), "server exited") && ++attempts < ATTEMPTS);
	if (status == 0 || (status == 1 && says_no_session(buffer_text(answer))))
		return status == 0;
	if (text_after(buffer_text(answer), "duplicate session"))
		return refuse("target_exists", words[0], buffer_text(answer), err);
	if (status < 0)
		return refuse("liveness_unknown", words[0], strerror(-status), err);
	return refuse("liveness_unknown", words[0], answer->length ? answer->data : "it gave no reason", err);
}

static bool read_pane(char *line, const char *name, struct pane *ret)
{
	const char *session = strsep(&line, " "), *target = strsep(&line, " ");
	const char *server_text = strsep(&line, " "), *pid_text = strsep(&line, " ");
	uint64_t server, pid;

	if (!line || !text_equal(session, name) || !text_is_utf8(target) ||
	    text_to_number(server_text, INT_MAX, &server) < 0 || text_to_number(pid_text, INT_MAX, &pid) < 0)
		return false;
	snprintf(ret->target, sizeof(ret->target), "%s", target);
	/* A dead pane still shows its pid, which may have been reused. */
	ret->pid = text_equal(line, "0") && identity_parent((pid_t)pid) == (int)server ? (pid_t)pid : 0;
	return true;
}

int tmux_list_panes(const char *id, struct pane **ret_panes, struct error *err)
{
	_cleanup_free_ char *name = session_name(id), *exact = xasprintf("=%s:", name);
	_cleanup_free_ struct pane *panes = NULL;
	_cleanup_buffer_ struct buffer answer = {0};
	size_t count = 0;
	int r = run_tmux((const char *[]){"list-panes", "-s", "-t", exact, "-F", PANE_FORMAT, NULL}, NULL, &answer,
			 err);

	if (r <= 0)
		return r;
	buffer_add(&answer, "");
	for (char *rest = answer.data, *line; (line = strsep(&rest, "\n"));) {
		panes = array_grow(panes, count, sizeof(*panes));
		if (!read_pane(line, name, &panes[count++]))
			return refuse("liveness_unknown", "list-panes", "its answer is not a list of panes", err);
	}
	*ret_panes = TAKE(panes);
	return (int)count;
}

int tmux_new_session(const char *id, char *const *argv, struct pane *ret, struct error *err)
{
	_cleanup_free_ char *name = session_name(id);
	_cleanup_buffer_ struct buffer answer = {0};
	int r = run_tmux((const char *[]){"new-session", "-d", "-s", name, "-P", "-F", PANE_FORMAT, "--", NULL}, argv,
			 &answer, err);

	if (r < 0)
		return -1;
	/* A new server first prints the errors in its configuration. */
	for (char *rest = answer.data, *line; r && (line = strsep(&rest, "\n"));)
		if (read_pane(line, name, ret))
			return 0;
	return refuse("liveness_unknown", "new-session", "it did not name the new pane", err);
}

int tmux_kill_session(const char *id, struct error *err)
{
	_cleanup_free_ char *name = session_name(id), *exact = xasprintf("=%s:", name);
	_cleanup_buffer_ struct buffer answer = {0};

	return run_tmux((const char *[]){"kill-session", "-t", exact, NULL}, NULL, &answer, err);
}
