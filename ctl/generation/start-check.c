#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "generation/logs.h"
#include "generation/start-steps.h"
#include "sandbox/sandbox.h"
#include "server/session-dir.h"
#include "session/handoff-terms.h"

/* As much of a "#!" line as the kernel reads. */
#define SCRIPT_HEAD 256

/* 0, or the negative errno that executing it would give. `view` is NULL to ask the host alone. */
static int try_program(const struct start_request *request, const struct spec *view, const char *path)
{
	_cleanup_free_ char *absolute = path_absolute(path);
	struct stat st;

	if (stat(path, &st) < 0)
		return -ENOENT;
	if (!S_ISREG(st.st_mode) || access(path, X_OK) < 0)
		return -EACCES;
	return view && absolute ? request->reach_program(view, absolute) : 0;
}

/* A view has no program that the host lacks, but for those that /.isoview leads to. */
static bool is_only_in_view(const struct want *want, const char *path)
{
	return want->isolated && text_after(path, "/.isoview/");
}

static int check_interpreter(const struct start_request *request, const struct spec *view, int fd, const char *name,
			     struct error *err)
{
	char head[SCRIPT_HEAD + 1] = "", *interpreter;
	int r;

	if (fd < 0 || pread(fd, head, SCRIPT_HEAD, 0) < 0 || !text_after(head, "#!"))
		return 0;
	interpreter = head + 2 + strspn(head + 2, " \t");
	interpreter[strcspn(interpreter, " \t\n")] = '\0';
	r = !*interpreter || is_only_in_view(request->want, interpreter) ? 0 : try_program(request, view, interpreter);
	if (r == 0)
		return 0;
	error_set_errno(err, ERR_COMMAND_REFUSED, r, "cannot execute %s: its interpreter %s", name, interpreter);
	return error_hint(err, "check that the interpreter is installed and, in a sandbox, granted");
}

/* With nothing to lose, the start itself is the trial, and logs what the view refuses. */
static int check_command(const struct start_request *request, const struct spec *spec, bool at_stake, struct error *err)
{
	const struct want *want = request->want;
	const struct spec *view = want->isolated && at_stake ? spec : NULL;
	const char *name = request->argv[0], *search = want->isolated ? want->spec.search_path : getenv("PATH");
	_cleanup_free_ char *places = NULL;
	bool refused = false;

	if (want->launcher)
		return at_stake ? check_interpreter(request, view, want->launcher->fd, want->launcher->shown_path, err)
				: 0;
	places = xstrdup(strchr(name, '/') ? "" : search ? search : "/bin:/usr/bin");
	for (char *rest = places, *place; (place = strsep(&rest, ":"));) {
		_cleanup_free_ char *path = *place ? path_join(place, name) : xstrdup(name);
		_cleanup_close_ int fd = -1;
		int r = is_only_in_view(want, path) ? 0 : try_program(request, view, path);

		refused |= r == -EACCES;
		if (r < 0)
			continue;
		fd = at_stake ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
		/* Like execvp(), go on past a script that cannot run. */
		error_clear(err);
		if (check_interpreter(request, view, fd, name, err) == 0)
			return 0;
	}
	if (err->code)
		return -1;
	if (!refused)
		return error_set(err, ERR_COMMAND_NOT_FOUND, "%s: command not found", name);
	error_set_errno(err, ERR_COMMAND_REFUSED, EACCES, "cannot execute %s", name);
	return error_hint(err, "check its mode and, for a sandbox, its grant: isoctl explain -p tells of that");
}

/* Its server has not been asked, so an open session shows as dead. */
static bool has_view(const struct session *session)
{
	return session->state == SESSION_DEAD && runtime_is_served(session->runtime_dir, session->id);
}

/* A view that is in the way, and that ending the session's own processes would not take away. */
static int check_view(const struct session *session, const struct want *want, const struct survey *survey,
		      struct error *err)
{
	if (!survey->supervisors.count && session_check_known(session, err) < 0)
		return -1;
	if (!has_view(session))
		return 0;
	if (session->spec.shared)
		return want->isolated ? session_check_joinable(session, want->spec.digest, err) : 0;
	/* Beside an unisolated process, a view is a plain run's. */
	if (survey->supervisors.count && (!survey->latest || json_get_bool(survey->latest, "isolated")))
		return 0;
	return runtime_is_used(session->lock_fd) ? session_check_joinable(session, NULL, err) : 0;
}

static int check_sandbox(const struct start_request *request, const struct survey *survey, struct error *err)
{
	struct sandbox_command command = {request->argv, .launcher_fd = -1};
	_cleanup_sandbox_ struct sandbox *sandbox = NULL;

	if (sandbox_new(&request->want->spec, &command, &sandbox, err) < 0)
		return -1;
	/* With nothing to lose, the start itself is the trial. */
	return survey_found_process(survey) ? sandbox_try(sandbox, err) : 0;
}

static int refuse_inside(const char *id, struct error *err)
{
	error_set(err, ERR_GEN_REFUSED, "session %s is left as it is: this command runs in it, and would end with it",
		  id);
	error_detail(err, "reason", json_string("inside_session"));
	return error_hint(err, "run isoctl start from outside the session");
}

int start_check(struct registry *registry, const struct start_request *request, const struct survey *survey,
		struct error *err)
{
	_cleanup_free_ char *supervisor = process_find_own(SUPERVISOR_PROGRAM, err);
	_cleanup_free_ char *server = NULL;
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_json_ json_t *terms = NULL;
	const struct want *want = request->want;
	bool at_stake = survey_found_process(survey);
	const struct spec *spec;

	if (!supervisor)
		return -1;
	if (survey_holds_caller(survey))
		return refuse_inside(want->id, err);
	if (!request->in_tmux && logs_prepare(&registry->places, want->id, err) < 0)
		return -1;
	if (want->isolated &&
	    (!(server = process_find_own("isoviewd", err)) || check_sandbox(request, survey, err) < 0 ||
	     handoff_check_stored(registry->store, &want->spec, err) < 0))
		return -1;
	if (session_lock_record(registry, want->id, &session, err) < 0 || check_view(&session, want, survey, err) < 0)
		return -1;
	/* A view that is joined has the grants that its opener's HOME and PATH gave it. */
	spec = has_view(&session) && session.spec.shared ? &session.spec : &want->spec;
	if (check_command(request, spec, at_stake, err) < 0)
		return -1;
	/* For the directory that it makes. The terms are stored when the view opens. */
	if (at_stake && want->isolated && handoff_prepare(registry->store, &want->spec, &terms, err) < 0)
		return -1;
	return at_stake ? store_check_writable(registry->store, err) : 0;
}
