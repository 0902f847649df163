/* Checks of the user's directories, state.db and views. They create none that is missing. */
#include <mntent.h>
#include <stdio.h>
#include <sys/statvfs.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "server/session-dir.h"
#include "session/session.h"
#include "support/checks.h"

#define MIN_FREE_BYTES (1 << 20)

static int check_directory(const char *path, enum error_code code, struct error *err)
{
	_cleanup_free_ char *nearest = xstrdup(path);
	struct statvfs space;

	while (access(nearest, F_OK) < 0 && errno == ENOENT) {
		_cleanup_free_ char *missing = nearest;

		nearest = path_parent(missing);
	}
	if (access(path, F_OK) == 0 && dirs_check_directory(path, code, err) < 0)
		return -1;
	if (access(nearest, W_OK | X_OK) < 0)
		return error_set_errno(err, code, errno, "cannot write in %s", nearest);
	if (statvfs(nearest, &space) == 0 && space.f_blocks &&
	    (geteuid() == 0 ? space.f_bfree : space.f_bavail) * space.f_frsize < MIN_FREE_BYTES)
		return error_set_errno(err, code, ENOSPC, "less than 1 MiB is free in %s", nearest);
	return 0;
}

void check_directories(_unused_ const struct trial *trial, struct finding *ret)
{
	_cleanup_dirs_ struct dirs dirs = {0};
	_cleanup_error_ struct error err = {0};

	if (dirs_find(&dirs, &err) < 0 || check_directory(dirs.state_dir, ERR_STATE_IO, &err) < 0 ||
	    check_directory(dirs.runtime_dir, ERR_RUNTIME_IO, &err) < 0)
		finding_error(ret, &err);
	else
		finding_ok(ret, "state goes in %s and views go in %s", dirs.state_dir, dirs.runtime_dir);
}

/* `ret_records` stays NULL if there is no state file yet. */
static int read_sessions(struct registry *registry, json_t **ret_records, struct error *err)
{
	_cleanup_free_ char *file = NULL;

	if (dirs_find(&registry->dirs, err) < 0)
		return -1;
	file = path_join(registry->dirs.state_dir, "state.db");
	if (access(file, F_OK) < 0 && errno == ENOENT)
		return 0;
	if (dirs_check_directory(registry->dirs.state_dir, ERR_STATE_IO, err) < 0 ||
	    store_open(registry->dirs.state_dir, &registry->store, err) < 0)
		return -1;
	return store_list_sessions(registry->store, ret_records, err);
}

void check_state(_unused_ const struct trial *trial, struct finding *ret)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_error_ struct error err = {0};
	_cleanup_json_ json_t *records = NULL;

	if (read_sessions(&registry, &records, &err) < 0 || (records && store_verify(registry.store, &err) < 0))
		finding_error(ret, &err);
	else if (records)
		finding_ok(ret, "state.db is sound, and has format %d", store_version());
	else
		finding_ok(ret, "there is no state.db yet; the first session makes it");
}

/* What is wrong with a session that is recorded as open, or NULL. */
static const char *session_problem(struct registry *registry, const json_t *record)
{
	const char *id = json_get_string(record, "session");
	const char *runtime_dir = json_get_string(json_object_get(record, "spec"), "runtime_dir");
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_error_ struct error err = {0};

	/* A reboot removed the runtime directory, in which session_get() would take the session's lock. */
	if (runtime_dir && access(runtime_dir, F_OK) < 0)
		return "dead";
	if (session_get(registry, id, &session, &err) == 0)
		return session.state == SESSION_DEAD ? "dead" : NULL;
	if (err.code == ERR_SESSION_NOT_FOUND)
		return NULL;
	return err.code == ERR_SERVER_UNRESPONSIVE ? "its server does not answer" : error_name(err.code);
}

void check_views(_unused_ const struct trial *trial, struct finding *ret)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_error_ struct error err = {0};
	_cleanup_json_ json_t *records = NULL;
	const json_t *record;
	size_t i;

	if (read_sessions(&registry, &records, &err) < 0) {
		finding_warn(ret, "fix the check \"state\" first", "unknown, because state.db cannot be read");
		return;
	}
	json_array_foreach (records, i, record) {
		const char *problem = text_equal(json_get_string(record, "state"), "open")
					      ? session_problem(&registry, record)
					      : NULL;

		if (problem)
			strings_push(&ret->items, xasprintf("%s: %s", json_get_string(record, "session"), problem));
	}
	if (ret->items.count)
		finding_warn(ret, "for each: isoctl close ID --force, and open it again if it is still needed",
			     "some sessions were never closed, and no server answers for them");
	else
		finding_ok(ret, "no view is dead");
}

/* Uses only the mount table and the control socket: stat() on a view whose server is stuck would hang. */
static bool is_stale(const struct mntent *mount, const char *runtime_dir)
{
	_cleanup_free_ char *session_dir = path_parent(mount->mnt_dir);

	return text_equal(mount->mnt_type, "fuse.isoview") && path_covers(runtime_dir, mount->mnt_dir) &&
	       !session_dir_is_served(runtime_dir, path_name(session_dir));
}

void check_stale_mounts(_unused_ const struct trial *trial, struct finding *ret)
{
	_cleanup_dirs_ struct dirs dirs = {0};
	_cleanup_error_ struct error err = {0};
	_cleanup_free_ char *runtime_dir = dirs_find(&dirs, &err) < 0 ? NULL : realpath(dirs.runtime_dir, NULL);
	FILE *table = setmntent("/proc/self/mounts", "re");

	if (!table) {
		finding_fail(ret, "mount procfs on /proc", "cannot read the mount table: %s", strerror(errno));
		return;
	}
	for (const struct mntent *mount; runtime_dir && (mount = getmntent(table));)
		if (is_stale(mount, runtime_dir))
			strings_add(&ret->items, mount->mnt_dir);
	endmntent(table);
	if (ret->items.count)
		finding_warn(ret, "for each: isoctl close ID; if that does not know it, fusermount3 -uz PATH",
			     "some views are still mounted, and have no server");
	else
		finding_ok(ret, "the runtime directory has no mount without a server");
}
