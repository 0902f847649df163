#include <sys/stat.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "session/handoff.h"
#include "session/logs.h"
#include "session/runtime.h"
#include "session/sandbox.h"
#include "session/start-steps.h"

/* A view has no program that the host lacks, but for those that /.isoview leads to. */
static int check_command(const struct start_request *request, struct error *err)
{
	const char *name = request->argv[0];
	const char *search = request->want->isolated ? request->want->spec.search_path : getenv("PATH");
	_cleanup_free_ char *places = xstrdup(strchr(name, '/') ? "" : search ? search : "/bin:/usr/bin");
	bool exists = false;

	for (char *rest = places, *place; (place = strsep(&rest, ":"));) {
		_cleanup_free_ char *path = *place ? path_join(place, name) : xstrdup(name);
		struct stat st;

		if (request->want->isolated && text_after(path, "/.isoview/"))
			return 0;
		if (stat(path, &st) < 0)
			continue;
		if (S_ISREG(st.st_mode) && access(path, X_OK) == 0)
			return 0;
		exists = true;
	}
	if (exists)
		return error_set_errno(err, ERR_COMMAND_REFUSED, EACCES, "cannot execute %s", name);
	return error_set(err, ERR_COMMAND_NOT_FOUND, "%s: command not found", name);
}

/* A view that is in the way, and that ending the session's own processes would not take away. */
static int check_view(struct registry *registry, const struct want *want, const struct survey *survey,
		      struct error *err)
{
	_cleanup_session_ struct session session = SESSION_INIT;

	if (session_lock_record(registry, want->id, &session, err) < 0)
		return -1;
	if (!survey->supervisors.count && session_check_known(&session, err) < 0)
		return -1;
	if (session.state != SESSION_DEAD || !runtime_is_served(session.runtime_dir, want->id))
		return 0;
	if (session.spec.shared)
		return want->isolated ? session_check_joinable(&session, want->spec.digest, err) : 0;
	/* Beside an unisolated process, a view is a plain run's. */
	if (survey->supervisors.count && (!survey->latest || json_get_bool(survey->latest, "isolated")))
		return 0;
	return runtime_is_used(session.lock_fd) ? session_check_joinable(&session, NULL, err) : 0;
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

int start_check(struct registry *registry, const struct start_request *request, const struct survey *survey,
		struct error *err)
{
	_cleanup_free_ char *supervisor = process_find_own(SUPERVISOR_PROGRAM, err);
	_cleanup_free_ char *server = NULL;
	const struct want *want = request->want;

	if (!supervisor || (!request->in_tmux && logs_prepare(&registry->places, want->id, err) < 0))
		return -1;
	if (want->isolated &&
	    (!(server = process_find_own("isoviewd", err)) || check_sandbox(request, survey, err) < 0 ||
	     handoff_check_stored(registry->store, &want->spec, err) < 0))
		return -1;
	if ((!want->launcher && check_command(request, err) < 0) || check_view(registry, want, survey, err) < 0)
		return -1;
	return survey_found_process(survey) ? store_check_writable(registry->store, err) : 0;
}
