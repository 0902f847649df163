#include "session/record-dir.h"

#include "base/alloc.h"
#include "base/file.h"
#include "record/originals.h"

static const char *const logs[] = {RECORD_CHANGES, RECORD_READS};

static int make_originals(int fd)
{
	return mkdirat(fd, RECORD_ORIGINALS, 0700) < 0 && errno != EEXIST ? -errno : 0;
}

static int prepare_log(const struct spec *spec, int fd, const char *name, struct error *err)
{
	_cleanup_record_dir_ struct record_dir dir = RECORD_DIR_INIT;
	struct stat st;
	int r;

	if (fstatat(fd, name, &st, 0) == 0 && st.st_size)
		return record_dir_open(spec->state_dir, spec->session, name, &dir, err);
	r = log_create(fd, name);
	return r < 0 ? error_set_errno(err, ERR_STATE_IO, r, "cannot start the record of %s", name) : 0;
}

void record_dir_end_run(const char *state_dir, const char *id, int64_t time)
{
	_cleanup_record_dir_ struct record_dir dir = RECORD_DIR_INIT;
	_cleanup_error_ struct error ignored = {0};
	bool running = false;
	int64_t last = 0;

	if (record_dir_open(state_dir, id, RECORD_CHANGES, &dir, &ignored) < 0)
		return;
	for (struct entry entry; log_next(&dir.log, &entry); last = entry.time)
		running = entry.kind == ENTRY_BEGUN || (running && entry.kind != ENTRY_ENDED);
	if (running)
		log_append(dir.log_fd, &(struct entry){ENTRY_ENDED, .time = time ? time : last});
}

static int begin_run(const struct spec *spec, int fd, struct error *err)
{
	_cleanup_close_ int log_fd = log_open(fd, RECORD_CHANGES);
	int r;

	record_dir_end_run(spec->state_dir, spec->session, 0);
	r = log_append(log_fd, &(struct entry){ENTRY_BEGUN});
	return r < 0 ? error_set_errno(err, ERR_STATE_IO, r, "cannot add to the record of session %s", spec->session)
		     : 0;
}

int record_dir_prepare(const struct spec *spec, struct error *err)
{
	_cleanup_free_ char *path = NULL;
	_cleanup_close_ int fd = -1;
	int r;

	if (!json_object_get(spec->policy, "record"))
		return 0;
	path = record_path(spec->state_dir, spec->session);
	r = file_make_directories(path, 0700);
	if (r == 0)
		r = fd = negative_errno(open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
	if (r < 0 || (r = make_originals(fd)) < 0)
		return error_set_errno(err, ERR_STATE_IO, r, "cannot make the record in %s", path);
	for (size_t i = 0; i < COUNT_OF(logs); i++)
		if (policy_records(spec->policy, logs[i]) && prepare_log(spec, fd, logs[i], err) < 0)
			return -1;
	return policy_records(spec->policy, RECORD_CHANGES) ? begin_run(spec, fd, err) : 0;
}

int record_dir_remove(const char *state_dir, const char *id, struct error *err)
{
	_cleanup_free_ char *path = record_path(state_dir, id);
	int r = file_remove_tree(AT_FDCWD, path);

	return r < 0 && r != -ENOENT ? error_set_errno(err, ERR_STATE_IO, r, "cannot remove %s", path) : 0;
}

int record_dir_open(const char *state_dir, const char *id, const char *name, struct record_dir *ret, struct error *err)
{
	int r;

	ret->path = record_path(state_dir, id);
	ret->fd = negative_errno(open(ret->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	ret->log_fd = log_open(ret->fd, name);
	r = log_map(ret->log_fd, &ret->log);
	if (r == -ENOENT)
		return error_set(err, ERR_NOT_RECORDED, "the %s of session %s were not recorded", name, id);
	if (r == -EPROTONOSUPPORT)
		return error_set(err, ERR_STATE_TOO_NEW, "%s/%s has a later format than this isoview knows", ret->path,
				 name);
	if (r == -EBADMSG) {
		error_set(err, ERR_STATE_CORRUPT, "%s/%s is not a record", ret->path, name);
		return error_hint(err, "move that directory aside; what it has saved is in its \"originals\"");
	}
	return r < 0 ? error_set_errno(err, ERR_STATE_IO, r, "cannot read %s/%s", ret->path, name) : 0;
}

int record_dir_reset(const struct record_dir *dir, struct error *err)
{
	int r = 0;

	/* The log of changes goes before the originals that it names. */
	for (size_t i = 0; r == 0 && i < COUNT_OF(logs); i++)
		if (faccessat(dir->fd, logs[i], F_OK, 0) == 0)
			r = log_create(dir->fd, logs[i]);
	if (r == 0)
		r = negative_errno(fsync(dir->fd));
	if (r == 0)
		r = file_remove_tree(dir->fd, RECORD_ORIGINALS);
	return r < 0 && r != -ENOENT ? error_set_errno(err, ERR_STATE_IO, r, "cannot empty the record in %s", dir->path)
				     : 0;
}

void record_dir_close(struct record_dir *dir)
{
	log_unmap(&dir->log);
	close_fd(&dir->log_fd);
	close_fd(&dir->fd);
	free(TAKE(dir->path));
}

void record_dir_note_gaps(void)
{
	fflush(stdout);
	fputs("isoctl: note: native mounts, binds, scratch, private paths and the base profile are not recorded\n",
	      stderr);
}

static json_t *count_log(const char *state_dir, const char *id, const char *name)
{
	_cleanup_record_dir_ struct record_dir dir = RECORD_DIR_INIT;
	_cleanup_error_ struct error ignored = {0};
	json_int_t entries = 0, originals = 0, bytes = 0;

	if (record_dir_open(state_dir, id, name, &dir, &ignored) < 0)
		return NULL;
	for (struct entry entry; log_next(&dir.log, &entry); entries++) {
		if (entry.kind != ENTRY_LINKED && entry.kind != ENTRY_COPIED)
			continue;
		originals++;
		bytes += (json_int_t)original_cost(&entry.state);
	}
	return json_pack("{s:I, s:I, s:I}", "entries", entries, "originals", originals, "original_bytes", bytes);
}

json_t *record_dir_counts(const char *state_dir, const char *id)
{
	return json_pack("{s:o?, s:o?}", RECORD_READS, count_log(state_dir, id, RECORD_READS), RECORD_CHANGES,
			 count_log(state_dir, id, RECORD_CHANGES));
}
