#include "generation/start-lock.h"

#include "base/alloc.h"
#include "server/session-dir.h"

char *start_lock_name(const char *id)
{
	return xasprintf(".start-%s", id);
}

int start_lock_acquire(const char *runtime_dir, const char *id, struct start_lock *ret, struct error *err)
{
	_cleanup_free_ char *name = start_lock_name(id);
	int fd = session_dir_lock(runtime_dir, name, err);

	if (fd < 0)
		return -1;
	*ret = (struct start_lock){runtime_dir, TAKE(name), fd};
	return 0;
}

void start_lock_release(struct start_lock *lock)
{
	_cleanup_error_ struct error ignored = {0};

	if (!lock->name)
		return;
	session_dir_clean(lock->runtime_dir, lock->name, &ignored);
	session_dir_unlock(lock->fd, lock->runtime_dir, lock->name);
	close_fd(&lock->fd);
	free(TAKE(lock->name));
}
