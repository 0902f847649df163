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

/* How much of a "#!" line the kernel reads (BINPRM_BUF_SIZE). */
#define SCRIPT_HEAD 256

/* A relative path starts at the directory that the command starts in. */
static char *as_started(const struct start_request *request, const char *path)
{
	return request->directory && *path != '/' ? path_join(request->directory, path) : xstrdup(path);
}

/* 0, or the negative errno that execve() would give. If `view` is NULL, only the host's file is checked. */
static int try_program(const struct start_request *request, const struct spec *view, const char *path)
{
	_cleanup_free_ char *from_here = as_started(request, path);
	_cleanup_free_ char *absolute = path_absolute(from_here);
	struct stat st;

	if (stat(from_here, &st) < 0)
		return -ENOENT;
	if (!S_ISREG(st.st_mode) || access(from_here, X_OK) < 0)
		return -EACCES;
	return view && absolute ? request->check_program_access(view, absolute) : 0;
}

/* Paths under /.isoview exist only inside a view, so they cannot be checked on the host. */
static bool is_only_in_view(const struct desired_process *desired, const char *path)
{
	return desired->isolated && text_after(path, "/.isoview/");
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
	r = !*interpreter || is_only_in_view(request->desired, interpreter) ? 0
									    : try_program(request, view, interpreter);
	if (r == 0)
		return 0;
	error_set_errno(err, ERR_COMMAND_REFUSED, r, "cannot execute %s: its interpreter %s", name, interpreter);
	return error_hint(err, "check that the interpreter is installed and, in a sandbox, granted");
}

/*
 * Interpreters and grants are checked only if a running process would be killed (`replacing`). Otherwise the start may
 * simply fail, which also logs what the view refused.
 */
static int check_command(const struct start_request *request, const struct spec *spec, bool replacing,
			 struct error *err)
{
	const struct desired_process *desired = request->desired;
	const struct spec *view = desired->isolated && replacing ? spec : NULL;
	const char *name = request->argv[0], *search = desired->isolated ? desired->spec.search_path : getenv("PATH");
	_cleanup_free_ char *directories = NULL;
	bool refused = false;

	if (desired->launcher)
		return replacing ? check_interpreter(request, view, desired->launcher->fd,
						     desired->launcher->shown_path, err)
				 : 0;
	directories = xstrdup(strchr(name, '/') ? "" : search ? search : "/bin:/usr/bin");
	for (char *rest = directories, *directory; (directory = strsep(&rest, ":"));) {
		_cleanup_free_ char *path = *directory ? path_join(directory, name) : xstrdup(name);
		_cleanup_free_ char *from_here = as_started(request, path);
		_cleanup_close_ int fd = -1;
		int r = is_only_in_view(desired, path) ? 0 : try_program(request, view, path);

		refused |= r == -EACCES;
		if (r < 0)
			continue;
		fd = replacing ? open(from_here, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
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
	return error_hint(err, "check that it is executable; isoctl explain -p POLICY PATH says if it is granted");
}

/* A sandbox has directories that the host lacks, so its own start judges best. But that comes after the kill. */
static int check_directory(const struct start_request *request, const struct spec *spec, bool replacing,
			   struct error *err)
{
	/* With the final slash, a file is ENOTDIR. */
	_cleanup_free_ char *path = request->directory ? xasprintf("%s/", request->directory) : NULL;
	int r = 0;

	if (path && !request->desired->isolated)
		r = negative_errno(access(path, X_OK));
	else if (path && replacing)
		r = request->check_directory_access(spec, request->directory);
	if (r == 0)
		return 0;
	error_set_errno(err, r == -EACCES ? ERR_PATH_REFUSED : ERR_PATH_MISSING, r, "cannot start in %s",
			request->directory);
	return error_hint(err, "--chdir needs a directory that exists and, in a sandbox, is granted");
}

/* session_lock_record() does not contact the server, so it reports an open session as SESSION_DEAD. */
static bool has_view(const struct session *session)
{
	return session->state == SESSION_DEAD && session_dir_is_served(session->runtime_dir, session->id);
}

/* Fails if an open view conflicts with the request, and would stay open after the session's processes are killed. */
static int check_view(const struct session *session, const struct desired_process *desired,
		      const struct process_scan *scan, struct error *err)
{
	if (!scan->supervisors.count && session_check_known(session, err) < 0)
		return -1;
	if (!has_view(session))
		return 0;
	if (session->spec.shared)
		return desired->isolated ? session_check_joinable(session, desired->spec.digest, err) : 0;
	/* The view closes with its supervisor. But if the supervised process is unisolated, a `run` owns the view. */
	if (scan->supervisors.count && (!scan->latest || json_get_bool(scan->latest, "isolated")))
		return 0;
	return session_dir_is_used(session->lock_fd) ? session_check_joinable(session, NULL, err) : 0;
}

static int check_sandbox(const struct start_request *request, const struct process_scan *scan, struct error *err)
{
	struct sandbox_command command = {request->argv, .launcher_fd = -1};
	_cleanup_sandbox_ struct sandbox *sandbox = NULL;

	if (sandbox_new(&request->desired->spec, &command, &sandbox, err) < 0)
		return -1;
	/* Try the sandbox first only if a running process would be killed. Otherwise the start may simply fail. */
	return scan_found_process(scan) ? sandbox_try(sandbox, err) : 0;
}

static int refuse_inside(const char *id, struct error *err)
{
	error_set(err, ERR_GEN_REFUSED, "session %s is left as it is: this command runs in it, and would end with it",
		  id);
	error_detail(err, "reason", json_string("inside_session"));
	return error_hint(err, "run isoctl start from outside the session");
}

int start_check(struct registry *registry, const struct start_request *request, const struct process_scan *scan,
		struct error *err)
{
	_cleanup_free_ char *supervisor = process_find_own(SUPERVISOR_PROGRAM, err);
	_cleanup_free_ char *server = NULL;
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_json_ json_t *terms = NULL;
	const struct desired_process *desired = request->desired;
	bool replacing = scan_found_process(scan);
	const struct spec *spec;

	if (!supervisor)
		return -1;
	if (scan_includes_caller(scan))
		return refuse_inside(desired->id, err);
	if (!request->in_tmux && logs_prepare(&registry->dirs, desired->id, err) < 0)
		return -1;
	if (desired->isolated &&
	    (!(server = process_find_own("isoviewd", err)) || check_sandbox(request, scan, err) < 0 ||
	     handoff_check_stored(registry->store, &desired->spec, err) < 0))
		return -1;
	if (session_lock_record(registry, desired->id, &session, err) < 0 ||
	    check_view(&session, desired, scan, err) < 0)
		return -1;
	/* A shared view that is already open keeps the grants that came from its opener's HOME and PATH. */
	spec = has_view(&session) && session.spec.shared ? &session.spec : &desired->spec;
	if (check_directory(request, spec, replacing, err) < 0 || check_command(request, spec, replacing, err) < 0)
		return -1;
	/* Called only to see that the hand-off directory can be created. The terms are stored when the view opens. */
	if (replacing && desired->isolated && handoff_prepare(registry->store, &desired->spec, &terms, err) < 0)
		return -1;
	return replacing ? store_check_writable(registry->store, err) : 0;
}
