#include "session/lifecycle.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/message.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "policy/env.h"
#include "repository/repository.h"
#include "rules/enforce.h"
#include "rules/native.h"
#include "server/mount.h"
#include "server/session-dir.h"
#include "session/handoff-terms.h"
#include "session/log.h"
#include "session/private-dir.h"
#include "session/record-dir.h"
#include "session/wrapped.h"
#include "store/generations.h"
#include "store/handoffs.h"

#define START_LIMIT (60 * SECOND)

int session_make_spec(const struct dirs *dirs, const char *id, const struct loaded_policy *loaded, struct spec *ret,
		      struct error *err)
{
	_cleanup_free_ char *home = policy_env_value(loaded->policy, id, "HOME");
	_cleanup_free_ char *search_path = policy_env_value(loaded->policy, id, "PATH");
	_cleanup_json_ json_t *json =
		json_pack("{s:s, s:O, s:s, s:o, s:o, s:o, s:o}", "session", id, "policy", loaded->policy,
			  "policy_digest", policy_digest(loaded->identity, id).hex, "home",
			  json_text(home ? home : dirs_home()), "search_path", json_text(search_path), "state_dir",
			  json_text(dirs->state_dir), "runtime_dir", json_text(dirs->runtime_dir));

	json_object_update(json, loaded->source);
	spec_from_json(json, ret);
	return repository_add_to_spec(ret, dirs_home(), err);
}

int session_check_spec(const struct spec *spec, struct rules **ret_rules, struct error *err)
{
	_cleanup_rules_ struct rules *rules = NULL;

	if (json_object_get(spec->policy, "owner") && geteuid() != 0)
		return error_set(err, ERR_ROOT_REQUIRED, "only root can use a policy with \"owner\"");
	if (handoff_check(spec, err) < 0)
		return -1;
	if (!ret_rules && !json_object_get(spec->policy, "bind") && !json_object_get(spec->policy, "scratch"))
		return 0;
	rules = rules_new(spec, NULL, NULL);
	if (rules_check_enforceable(rules, err) < 0)
		return -1;
	if (ret_rules)
		*ret_rules = TAKE(rules);
	return 0;
}

/* The server gets none of the operator's secrets, and none of the variables that steer libraries. */
static void server_environment(struct strings *out)
{
	for (char **variable = environ; *variable; variable++)
		if (text_after(*variable, "ISOVIEW_") || text_after(*variable, "PATH=") ||
		    text_after(*variable, "LD_LIBRARY_PATH=") ||
		    text_after(*variable + strcspn(*variable, "S"), "SAN_OPTIONS=") || text_after(*variable, "LSAN_"))
			strings_add(out, *variable);
}

static _Noreturn void exec_server(const char *program, const struct spec *spec, int socket_fd)
{
	struct strings argv = {0}, environment = {0};
	struct error err = {0};
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	/* Fork again so that a view on the host outlives isoctl. No server may get the terminal's signals. */
	if ((spec->shared || spec->wrap) && fork() != 0)
		_exit(EXIT_SUCCESS);
	setsid();
	process_reset_signals();
	strings_add(&argv, program, "--serve", spec->session);
	server_environment(&environment);
	if (chdir("/") == 0 && dup2(nothing, 0) >= 0 && dup2(nothing, 1) >= 0 && dup2(nothing, 2) >= 0 &&
	    process_arrange_fds(&socket_fd, 1) == 0) {
		socket_fd = 3;
		execve(program, argv.items, environment.items ? environment.items : (char *[]){NULL});
	}
	error_set_errno(&err, ERR_INSTALL_INCOMPLETE, errno, "cannot run %s", program);
	message_send_error(socket_fd, &err);
	_exit(EXIT_FAILURE);
}

int session_start_server(const struct spec *spec, struct launch *launch, struct error *err)
{
	_cleanup_free_ char *program = process_find_own("isoviewd", err);
	int pair[2], r;

	if (!program)
		return -1;
	r = message_pair(pair);
	if (r < 0)
		return error_set_errno(err, ERR_OUT_OF_RESOURCES, r, "cannot make a socket");
	launch->socket_fd = pair[0];
	r = negative_errno(fork());
	if (r == 0)
		exec_server(program, spec, pair[1]);
	close(pair[1]);
	if (r < 0)
		return error_set_errno(err, ERR_OUT_OF_RESOURCES, r, "cannot start %s", program);
	if (spec->shared || spec->wrap)
		process_wait(r);
	else
		launch->pid = r;
	return 0;
}

static int record_opening(struct session *session, struct spec *spec, const char *instance, json_t *terms,
			  struct error *err)
{
	struct store *store = session->registry->store;
	_cleanup_json_ json_t *latest = NULL;
	int r;

	if (session->record && store_latest_generation(store, session->id, &latest, err) < 0)
		return -1;
	json_object_set_new(spec->json, "generation", json_integer(json_get_integer(latest, "generation")));
	if (store_begin(store, terms != NULL, err) < 0)
		return -1;
	r = store_open_session(store, session->id, instance, spec->json, err);
	if (r >= 0 && terms)
		r = store_open_handoff(store, session->id, terms, err);
	return store_end(store, r, err);
}

int session_check_known(const struct session *session, struct error *err)
{
	const char *instance = json_get_string(session->record, "instance");

	/*
	 * A server answers for a session that was never recorded as opened: state.db was replaced, or is a different
	 * one.
	 */
	if ((!instance || !*instance) && session_dir_is_served(session->runtime_dir, session->id)) {
		error_set(err, ERR_SESSION_BUSY, "a view of %s is open in %s, but state.db does not know it",
			  session->id, session->runtime_dir);
		return error_hint(err,
				  "end it with isoctl close, or give each state directory its own ISOVIEW_RUNTIME_DIR");
	}
	return 0;
}

/* For `update`. A sandbox that joins later may mount more. */
static void remember_native(struct spec *spec, const struct rules *rules)
{
	_cleanup_strings_ struct strings paths = {0};

	if (rules)
		rules_find_native(rules, &paths);
	if (paths.count)
		json_object_set_new(spec->json, "native", json_from_strings(&paths));
}

int session_launch(struct session *session, struct spec *spec, const struct rules *rules, struct launch *launch,
		   struct error *err)
{
	_cleanup_json_ json_t *message = NULL;
	_cleanup_json_ json_t *terms = NULL;

	if (session_check_known(session, err) < 0)
		return -1;
	json_object_set_new(spec->json, "runtime_dir", json_string(session->runtime_dir));
	spec->runtime_dir = json_get_string(spec->json, "runtime_dir");
	if (handoff_prepare(session->registry->store, spec, &terms, err) < 0 ||
	    session_dir_clean(session->runtime_dir, session->id, err) < 0)
		return -1;
	launch->view = session_dir_view_path(session->runtime_dir, session->id);
	if (mkdir(launch->view, 0700) < 0)
		return error_set_errno(err, ERR_RUNTIME_IO, errno, "cannot make %s", launch->view);
	snprintf(launch->instance, sizeof(launch->instance), "%.32s", digest_random().hex);
	/* The server first: it loads while the record is written, and does nothing until it is sent the view. */
	if (session_start_server(spec, launch, err) < 0)
		return -1;
	/* Only a directory that exists is mounted. */
	if (json_object_get(spec->policy, "private") && private_dir_prepare(rules, err) < 0)
		return -1;
	if (record_dir_prepare(spec, err) < 0)
		return -1;
	remember_native(spec, rules);
	if (record_opening(session, spec, launch->instance, terms, err) < 0)
		return -1;
	if (!session->record)
		message = json_pack("{s:[], s:i}", "refusals", "dropped", 0);
	else if (session_refusals(session, 0, &message, err) < 0)
		return -1;
	json_object_set_new(message, "spec", spec_outline(spec));
	json_object_set_new(message, "instance", json_string(launch->instance));
	if (message_send(launch->socket_fd, message) < 0 || message_send(launch->socket_fd, spec->json) < 0)
		return session_launch_wait(launch, err) < 0
			       ? -1
			       : error_set(err, ERR_SERVER_FAILED, "cannot send isoviewd its view");
	return 0;
}

int session_launch_wait(struct launch *launch, struct error *err)
{
	_cleanup_json_ json_t *reply = NULL;
	int r = clock_wait_readable(launch->socket_fd, clock_now() + START_LIMIT);

	if (r == 0)
		r = message_receive(launch->socket_fd, &reply);
	/* A server that ends without reading its view resets the socket. Its error comes after that. */
	if (r == -ECONNRESET)
		r = message_receive(launch->socket_fd, &reply);
	if (r < 0)
		return error_set_errno(err, ERR_SERVER_FAILED, r, "isoviewd did not start");
	return message_check(reply, err);
}

/* Cleans up after a keeper that died before it could. Needs the session's lock. */
static int clean_up(struct session *session, const char *instance, struct error *err)
{
	if (session_dir_is_served(session->runtime_dir, session->id))
		return 0;
	if (session_dir_clean(session->runtime_dir, session->id, err) < 0)
		return -1;
	return store_close_session(session->registry->store, session->id, instance, err);
}

void session_launch_end(struct session *session, struct launch *launch, bool keep)
{
	_cleanup_error_ struct error ignored = {0};

	close_fd(&launch->socket_fd);
	if (launch->pid) {
		session_unlock(session);
		keep = process_wait(launch->pid) == 0;
		session->log_unsaved = !keep;
	}
	if (launch->view && !keep &&
	    (session->locked || session_lock_record(session->registry, session->id, session, &ignored) == 0)) {
		if (launch->pid && !session_dir_is_served(session->runtime_dir, session->id))
			record_dir_end_run(session->registry->dirs.state_dir, session->id, clock_wall());
		clean_up(session, launch->instance, &ignored);
	}
	session_unlock(session);
	free(launch->view);
	*launch = (struct launch)LAUNCH_INIT;
}

int session_check_joinable(const struct session *session, const char *digest, struct error *err)
{
	if (session->spec.wrap)
		return error_set(err, ERR_SESSION_BUSY,
				 "session %s belongs to an isoctl wrap, whose views cannot be joined", session->id);
	if (!session->spec.shared)
		return error_set(err, ERR_SESSION_BUSY,
				 "session %s belongs to an isoctl run or start, whose view cannot be joined",
				 session->id);
	if (!digest || text_equal(session->spec.digest, digest))
		return 0;
	error_set(err, ERR_SESSION_POLICY_DIFFERS, "session %s is open under another policy (%.12s, not %.12s)",
		  session->id, session->spec.digest, digest);
	return -1;
}

int session_open(struct session *session, struct spec *spec, struct error *err)
{
	struct launch launch = LAUNCH_INIT;
	_cleanup_rules_ struct rules *rules = NULL;
	_cleanup_close_ int fuse_fd = -1;
	int r;

	if (session->state == SESSION_OPEN)
		return session_check_joinable(session, spec->digest, err);
	json_object_set_new(spec->json, "shared", json_true());
	spec->shared = true;
	if (json_object_get(spec->policy, "private"))
		rules = rules_new(spec, NULL, NULL);
	r = mount_check_device(err) < 0 ? -1 : session_launch(session, spec, rules, &launch, err);
	if (r == 0)
		r = fuse_fd = mount_on_host(spec, launch.view, err);
	if (r >= 0) {
		message_send_fd(launch.socket_fd, fuse_fd);
		close_fd(&fuse_fd);
		r = session_launch_wait(&launch, err);
	}
	session_launch_end(session, &launch, r >= 0);
	return r;
}

/* A `run` whose view has ended kills its sandbox, and then lets go of the directory that was locked. */
static int wait_for_users(int lock_fd, const char *id, struct error *err)
{
	for (int64_t start = clock_now(); session_dir_is_used(lock_fd); clock_sleep(MILLISECOND))
		if (clock_now() - start > 10 * SECOND)
			return error_set(err, ERR_SERVER_UNRESPONSIVE,
					 "the view of %s is closed, but its isoctl run has not ended", id);
	return 0;
}

int session_close(struct registry *registry, const char *id, bool force, struct error *err)
{
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_close_ int users_fd = -1;
	bool served, unsaved;

	if (session_lock_record(registry, id, &session, err) < 0)
		return -1;
	if (session.spec.wrap)
		return wrapped_close(&session, force, err);
	served = session_dir_is_served(session.runtime_dir, id);
	if (!session.record && !served)
		return error_set(err, ERR_SESSION_NOT_FOUND, "there is no session %s", id);
	if (!force && served && session_dir_is_used(session.lock_fd))
		return error_set(err, ERR_SESSION_ALIVE, "session %s still has a running process", id);
	users_fd = fcntl(session.lock_fd, F_DUPFD_CLOEXEC, 0);
	if (session_end_keeper(&session, true, err) < 0)
		return -1;
	/* A keeper saves the log and records the end in one transaction. */
	unsaved = served && session.state == SESSION_DEAD && !session_dir_is_served(session.runtime_dir, id);
	if (clean_up(&session, NULL, err) < 0) {
		if (unsaved)
			error_record_prefix(err, "the view has ended, and " LOG_UNSAVED, id);
		return -1;
	}
	session_unlock(&session);
	return served && users_fd >= 0 && wait_for_users(users_fd, id, err) < 0 ? -1 : unsaved;
}
