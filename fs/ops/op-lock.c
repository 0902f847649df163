/* GETLK, SETLK and flock. See locks.h. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/text.h"
#include "cache/notices.h"
#include "cache/watch.h"
#include "channel/channel.h"
#include "nodes/descriptors.h"
#include "nodes/locate.h"
#include "ops/locks.h"
#include "ops/verified.h"

/* From SQLite's file format: the pending and reserved bytes, and the shared range. */
#define SQLITE_LOCK_START 0x40000000
#define SQLITE_LOCK_LENGTH 512

enum lock_kind {
	LOCK_FCNTL,
	LOCK_FLOCK
};

enum db_part locks_db_part(const struct target *target)
{
	const struct decision *decision = &target->decision;

	if (!decision->exact || !decision->position || !rule_is_private_db(decision->rule))
		return DB_PART_NONE;
	if (decision->position == target->view->rules->db_position)
		return DB_PART_MAIN;
	return text_ends_with(position_name(decision->position), "-shm") ? DB_PART_SHM : DB_PART_JOURNAL;
}

static bool is_guarded(const struct target *target, enum lock_kind kind)
{
	return kind == LOCK_FCNTL && target->node->opened_cached && locks_db_part(target) == DB_PART_MAIN;
}

static int take_guard(struct target *target)
{
	struct flock all = {.l_type = F_WRLCK, .l_start = SQLITE_LOCK_START, .l_len = SQLITE_LOCK_LENGTH};
	_cleanup_close_ int fd = -1;
	struct host_stat stat;

	if (descriptor_find(target->view, target->node, DESCRIPTOR_GUARD) >= 0)
		return 0;
	fd = locate_file(target->view, target->node, O_RDWR, &stat);
	if (fd < 0 || fcntl(fd, F_OFD_SETLK, &all) < 0)
		return fd < 0 ? fd : -errno;
	descriptor_add(target->view, target->node, take_fd(&fd), &(struct descriptor){.kind = DESCRIPTOR_GUARD});
	return 0;
}

/* Lets the host back in once the session has no lock, and no -shm open whose pages could still be written back. */
static void release_unneeded_guard(struct view *view)
{
	const struct shared *shared = view->shared;
	struct flock any = {.l_type = F_WRLCK};

	if (shared->lock_shadow_fd < 0 || fcntl(shared->lock_shadow_fd, F_OFD_GETLK, &any) < 0 || any.l_type != F_UNLCK)
		return;
	for (int fd = 0; fd < shared->descriptor_count; fd++)
		if (shared->descriptors[fd].kind == DESCRIPTOR_HANDLE && shared->descriptors[fd].is_sqlite_shm)
			return;
	for (int fd = 0; fd < shared->descriptor_count; fd++)
		if (shared->descriptors[fd].kind == DESCRIPTOR_GUARD)
			descriptor_close(view, fd);
}

static int find_owner(const struct view *view, const struct node *node, uint64_t owner, enum lock_kind kind)
{
	descriptor_foreach (fd, view, node) {
		const struct descriptor *descriptor = &view->shared->descriptors[fd];

		if (descriptor->kind == DESCRIPTOR_LOCK && descriptor->lock_owner == owner &&
		    descriptor->lock_kind == (int)kind) {
			task_use((uint64_t)fd, USE_DESCRIPTOR);
			return fd;
		}
	}
	return -1;
}

/* A descriptor of the file that the locks are taken on, which holds none itself. */
static int locked_file(struct target *target, const struct fuse_file_info *file, enum lock_kind kind)
{
	struct shared *shared = target->view->shared;
	int handle = descriptor_of_handle(target->view, file->fh);

	if (target->node->synthetic == SYNTHETIC_VERIFIED)
		return verified_locking_fd(target->view, target->node);
	if (!is_guarded(target, kind))
		return handle >= 0 ? handle : locate_reading_fd(target->view, target->node);
	if (shared->lock_shadow_fd < 0)
		shared->lock_shadow_fd = shared_keep(shared, memfd_create("isoview-locks", MFD_CLOEXEC));
	return shared->lock_shadow_fd < 0 ? -ENOLCK : shared->lock_shadow_fd;
}

static int owner_fd(struct target *target, const struct fuse_file_info *file, enum lock_kind kind)
{
	struct descriptor model = {.lock_owner = file->lock_owner,
				   .serial = handle_serial(file->fh),
				   .lock_kind = (int)kind,
				   .kind = DESCRIPTOR_LOCK};
	/* The owner may go on to lock through another descriptor, so this one gets all the access that there is. */
	static const int modes[] = {O_RDWR, O_RDONLY, O_WRONLY};
	int fd = find_owner(target->view, target->node, file->lock_owner, kind), base;

	if (fd >= 0)
		return fd;
	base = descriptors_have_room(target->view) ? locked_file(target, file, kind) : -ENOLCK;
	if (base < 0)
		return base;
	for (size_t i = kind == LOCK_FLOCK || target->decision.access != ACCESS_WRITE; fd < 0 && i < COUNT_OF(modes);
	     i++)
		fd = open(file_fd_path(base).text, modes[i] | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? -ENOLCK : descriptor_add(target->view, target->node, fd, &model);
}

static int apply(int fd, enum lock_kind kind, struct flock lock)
{
	lock.l_pid = 0;
	if (kind == LOCK_FCNTL)
		return host_lock(fd, F_OFD_SETLK, &lock);
	return negative_errno(flock(fd, LOCK_NB | (lock.l_type == F_UNLCK   ? LOCK_UN
						   : lock.l_type == F_RDLCK ? LOCK_SH
									    : LOCK_EX)));
}

/*
 * A lock call waits only for a server, and then the file's other lock requests wait behind it (channel/admission.h).
 */
static enum patience patience_for_locks(const struct view *view, const struct node *node)
{
	return !node || node_is_local(&view->nodes, node) ? PATIENCE_ENDLESS : PATIENCE_SHORT;
}

/* Closing may be put off (nodes/descriptors.h), so it is not left to release the locks. */
static void drop_owner(struct view *view, int fd)
{
	const struct descriptor *descriptor = &view->shared->descriptors[fd];

	task_use((uint64_t)fd, USE_DESCRIPTOR);
	apply(fd, (enum lock_kind)descriptor->lock_kind, (struct flock){.l_type = F_UNLCK});
	if (descriptor->kind == DESCRIPTOR_LOCK)
		descriptor_close(view, fd);
}

static void after_release(struct view *view)
{
	release_unneeded_guard(view);
	channel_wake(view);
}

void locks_release_owner(struct view *view, struct node *node, uint64_t owner)
{
	WITH_PATIENCE(patience_for_locks(view, node));
	int fd = find_owner(view, node, owner, LOCK_FCNTL);

	if (fd < 0)
		return;
	drop_owner(view, fd);
	after_release(view);
}

static int find_by_file(const struct view *view, const struct node *node, uint32_t serial)
{
	descriptor_foreach (fd, view, node)
		if (view->shared->descriptors[fd].kind == DESCRIPTOR_LOCK &&
		    view->shared->descriptors[fd].serial == serial)
			return fd;
	return -1;
}

void locks_release_file(struct view *view, struct node *node, uint32_t serial)
{
	WITH_PATIENCE(patience_for_locks(view, node));

	for (int fd; (fd = find_by_file(view, node, serial)) >= 0;)
		drop_owner(view, fd);
	after_release(view);
}

/*
 * Whoever held the lock may have written. The new holder must not read old pages, nor meet a late notice: that makes
 * the kernel discard attributes that are on their way, and go by the old size. -EINPROGRESS if the request has to wait.
 */
static int refresh_after_lock(struct view *view, struct node *node)
{
	if (node->opened_cached && !node->never_cached && !channel_has_awaited(view)) {
		watch_drain(view);
		if (node->notice_since_lock && channel_await_notices(view)) {
			node->notice_since_lock = false;
			return -EINPROGRESS;
		}
	}
	notice_attributes_now(view, node);
	return 0;
}

static int acquire(fuse_req_t req, fuse_ino_t id, const struct fuse_file_info *file, enum lock_kind kind,
		   const struct flock *lock)
{
	struct target target;
	int r = ops_target(req, id, "lock", need_for_lock(kind == LOCK_FLOCK, lock->l_type), &target);
	/* The guard depends on the database's other files too. */
	WITH_PATIENCE(r == 0 && is_guarded(&target, kind) ? PATIENCE_ENDLESS : PATIENCE_SHORT);
	int fd = r < 0 ? r : owner_fd(&target, file, kind);

	if (fd < 0)
		return fd;
	r = is_guarded(&target, kind) ? take_guard(&target) : 0;
	if (r == 0)
		r = apply(fd, kind, *lock);
	if (r == 0)
		return refresh_after_lock(target.view, target.node);
	release_unneeded_guard(target.view);
	return r;
}

/* A wait is a series of tries, so that it holds no thread, can be interrupted, and survives the worker. */
static void set_lock(fuse_req_t req, fuse_ino_t id, const struct fuse_file_info *file, enum lock_kind kind,
		     const struct flock *lock, bool wait)
{
	struct view *view = fuse_req_userdata(req);
	const struct node *node = node_get(&view->nodes, id);
	WITH_PATIENCE(patience_for_locks(view, node));
	int r;

	if (lock->l_type == F_UNLCK) {
		int fd = node ? find_owner(view, node, file->lock_owner, kind) : -1;

		r = fd < 0 ? 0 : apply(fd, kind, *lock);
		/* Kept, it would tie the owner's next lock to this open file, whose last close may be a child's. */
		if (fd >= 0 && !lock->l_start && !lock->l_len && view->shared->descriptors[fd].kind == DESCRIPTOR_LOCK)
			descriptor_close(view, fd);
		after_release(view);
	} else {
		r = acquire(req, id, file, kind, lock);
	}
	if (r == -EAGAIN && wait)
		r = channel_park(view, true) ? -EINPROGRESS : -ENOLCK;
	if (r == -EINPROGRESS)
		fuse_reply_none(req);
	else
		ops_reply(req, r);
}

static void op_setlk(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file, struct flock *lock, int wait)
{
	set_lock(req, id, file, LOCK_FCNTL, lock, wait);
}

static void op_flock(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file, int operation)
{
	struct flock lock = {.l_type = operation & LOCK_UN ? F_UNLCK : operation & LOCK_EX ? F_WRLCK : F_RDLCK};

	set_lock(req, id, file, LOCK_FLOCK, &lock, !(operation & LOCK_NB));
}

static void op_getlk(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file, struct flock *lock)
{
	const struct view *view = fuse_req_userdata(req);
	WITH_PATIENCE(patience_for_locks(view, node_get(&view->nodes, id)));
	struct target target;
	int r = ops_target(req, id, "lock", NEED_READ, &target);

	if (r == 0 && (r = find_owner(target.view, target.node, file->lock_owner, LOCK_FCNTL)) < 0)
		r = locked_file(&target, file, LOCK_FCNTL);
	lock->l_pid = 0;
	if (r >= 0)
		r = host_lock(r, F_OFD_GETLK, lock);
	/* The host's pids mean nothing in a sandbox, and are none of its business. */
	lock->l_pid = 0;
	if (r < 0)
		ops_reply(req, r);
	else
		fuse_reply_lock(req, lock);
}

void ops_add_lock(struct fuse_lowlevel_ops *ops)
{
	ops->getlk = op_getlk;
	ops->setlk = op_setlk;
	ops->flock = op_flock;
}
