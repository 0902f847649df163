#include "generation/logs.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "generation/start-lock.h"
#include "store/generations.h"

static char *directory_of(const struct dirs *dirs, const char *id)
{
	return xasprintf("%s/logs/%s", dirs->state_dir, id);
}

char *logs_path(const struct dirs *dirs, const char *id, json_int_t generation)
{
	_cleanup_free_ char *directory = directory_of(dirs, id);

	return xasprintf("%s/%lld.log", directory, generation);
}

int logs_prepare(const struct dirs *dirs, const char *id, struct error *err)
{
	_cleanup_free_ char *directory = directory_of(dirs, id), *inside = path_join(directory, ".");
	int r = file_make_directories(directory, 0700);

	if (r == 0)
		r = negative_errno(access(inside, W_OK));
	return r < 0 ? error_set_errno(err, ERR_STATE_IO, r, "cannot write in %s", directory) : 0;
}

int logs_forget(struct registry *registry, const char *id, struct error *err)
{
	_cleanup_free_ char *directory = directory_of(&registry->dirs, id);
	_cleanup_start_lock_ struct start_lock lock = {0};
	_cleanup_json_ json_t *latest = NULL;
	int r;

	if (access(directory, F_OK) < 0)
		return 0;
	if (session_id_check(id, err) < 0 || start_lock_acquire(registry->dirs.runtime_dir, id, &lock, err) < 0 ||
	    store_latest_generation(registry->store, id, &latest, err) < 0)
		return -1;
	r = latest ? 0 : file_remove_tree(AT_FDCWD, directory);
	if (r < 0 && r != -ENOENT)
		return error_set_errno(err, ERR_STATE_IO, r, "cannot remove %s", directory);
	return 0;
}
