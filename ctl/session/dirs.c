#include "session/dirs.h"

#include <pwd.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

static const char *absolute_variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value == '/' ? value : NULL;
}

const char *dirs_home(void)
{
	const char *home = absolute_variable("HOME");
	const struct passwd *user = home ? NULL : getpwuid(geteuid());

	return user && *user->pw_dir == '/' ? user->pw_dir : home;
}

static char *find_state_dir(void)
{
	const char *chosen = getenv("ISOVIEW_STATE_DIR"), *base;

	if (chosen && *chosen)
		return path_absolute(chosen);
	if (geteuid() == 0)
		return xstrdup("/var/lib/isoview");
	if ((base = absolute_variable("XDG_STATE_HOME")))
		return path_join(base, "isoview");
	return (base = dirs_home()) ? path_join(base, ".local/state/isoview") : NULL;
}

static char *find_runtime_dir(const char *state_dir)
{
	const char *chosen = getenv("ISOVIEW_RUNTIME_DIR"), *base = absolute_variable("XDG_RUNTIME_DIR");

	if (chosen && *chosen)
		return path_absolute(chosen);
	if (geteuid() == 0)
		return xstrdup("/run/isoview");
	return base ? path_join(base, "isoview") : path_join(state_dir, "run");
}

int dirs_find(struct dirs *ret, struct error *err)
{
	*ret = (struct dirs){.state_dir = find_state_dir()};
	if (!ret->state_dir)
		return error_set(err, ERR_STATE_IO,
				 "there is no home or working directory to find the state directory from");
	ret->runtime_dir = find_runtime_dir(ret->state_dir);
	if (!ret->runtime_dir)
		return error_set(err, ERR_RUNTIME_IO,
				 "there is no working directory to find the runtime directory from");
	return 0;
}

int dirs_check_directory(const char *path, enum error_code code, struct error *err)
{
	struct stat st;

	if (stat(path, &st) < 0)
		return error_set_errno(err, code, errno, "cannot reach the directory %s", path);
	if (!S_ISDIR(st.st_mode) || !text_is_utf8(path))
		return error_set(err, code, "%s is not a directory, or its name is not UTF-8", path);
	/* Whoever can write there can forge a generation or stand in for a server. */
	if (st.st_uid != geteuid() || (st.st_mode & S_ISVTX))
		return error_set(err, code,
				 "%s belongs to another user, or to all; isoview needs a directory of its own", path);
	return (int)st.st_mode;
}

static int make_private(char **path, enum error_code code, struct error *err)
{
	int r = file_make_directories(*path, 0700), mode;
	_cleanup_free_ char *real = r < 0 ? NULL : realpath(*path, NULL);

	if (!real)
		return error_set_errno(err, code, r < 0 ? r : errno, "cannot make the directory %s", *path);
	mode = dirs_check_directory(real, code, err);
	if (mode < 0)
		return -1;
	if ((mode & 077) && chmod(real, (mode_t)mode & 0700) < 0)
		return error_set_errno(err, code, errno, "cannot make %s private", real);
	free(*path);
	*path = TAKE(real);
	return 0;
}

int dirs_prepare(struct dirs *dirs, struct error *err)
{
	if (make_private(&dirs->state_dir, ERR_STATE_IO, err) < 0)
		return -1;
	return make_private(&dirs->runtime_dir, ERR_RUNTIME_IO, err);
}

int dirs_make(struct dirs *ret, struct error *err)
{
	return dirs_find(ret, err) < 0 ? -1 : dirs_prepare(ret, err);
}

void dirs_clear(struct dirs *dirs)
{
	free(TAKE(dirs->state_dir));
	free(TAKE(dirs->runtime_dir));
}
