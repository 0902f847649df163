#include "projection/projection.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/host.h"
#include "base/json.h"
#include "base/text.h"

#define ATTEMPTS 5

/* Byte 18 of an SQLite database, the file format's write version, is 2 in WAL mode. */
#define WRITE_VERSION_OFFSET 18
#define WRITE_VERSION_WAL 2

struct file_header {
	int error;
	struct host_stat stat;
	unsigned char bytes[96];
};

/* Stats the store, or its "-wal" or "-shm" file, and reads its first bytes. */
static void read_header(const char *path, const char *suffix, struct file_header *ret)
{
	_cleanup_free_ char *name = xasprintf("%s%s", path, suffix);
	_cleanup_close_ int fd = -1;

	*ret = (struct file_header){0};
	ret->error = host_stat(AT_FDCWD, name, &ret->stat);
	if (ret->error || !S_ISREG(ret->stat.st.st_mode))
		return;
	fd = file_open_exact(AT_FDCWD, name, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0, 0);
	if (fd < 0 || read(fd, ret->bytes, sizeof(ret->bytes)) < 0)
		ret->error = fd < 0 ? fd : negative_errno(-1);
}

/* A WAL commit takes effect by a write to the mmapped header of -shm, which raises no inotify event: hash it too. */
static uint64_t hash_store(const char *path, bool *ret_reliable)
{
	struct file_header store, shm, wal;
	uint64_t hash;

	read_header(path, "", &store);
	read_header(path, "-shm", &shm);
	read_header(path, "-wal", &wal);
	*ret_reliable = !store.error && !host_stat_is_racy(&store.stat);
	hash = host_stat_hash(&store.stat) ^ shm.stat.st.st_ino;
	for (size_t i = 0; i < sizeof(store.bytes); i++)
		hash = text_hash(hash ^ (uint64_t)store.bytes[i] << 8 ^ shm.bytes[i], "");
	/* A writer in exclusive locking mode keeps no -shm. */
	if (shm.error && !wal.error) {
		*ret_reliable = *ret_reliable && !host_stat_is_racy(&wal.stat);
		hash ^= host_stat_hash(&wal.stat);
	}
	return hash;
}

uint64_t projection_store_version(const char *path)
{
	bool reliable;
	uint64_t hash = hash_store(path, &reliable);

	return reliable ? hash : 0;
}

/* Such a database is read with immutable=1: a normal open would leave -wal and -shm behind on the host. */
static bool is_closed_wal_database(const char *path, const struct file_header *store)
{
	struct file_header wal;

	read_header(path, "-wal", &wal);
	return store->bytes[WRITE_VERSION_OFFSET] == WRITE_VERSION_WAL && wal.error == -ENOENT;
}

static int project(const char *path, const json_t *settings, const char *session, struct buffer *out,
		   struct projected *ret)
{
	for (int attempt = 1;; attempt++) {
		struct file_header store, after;
		bool unlocked;
		int r;

		ret->source = projection_store_version(path);
		read_header(path, "", &store);
		if (store.error || !S_ISREG(store.stat.st.st_mode)) {
			ret->cause = xstrdup(store.error ? strerrordesc_np(-store.error) : "it is not a regular file");
			return store.error == -ENOENT || store.error == -EACCES ? store.error : -EIO;
		}
		if (text_equal(json_get_string(settings, "mode"), "member"))
			return projection_member(path, session, out, &ret->cause) < 0 ? -EIO : 0;
		unlocked = attempt < ATTEMPTS && is_closed_wal_database(path, &store);
		if (unlocked && host_stat_is_racy(&store.stat)) {
			clock_sleep(12 * MILLISECOND);
			continue;
		}
		r = projection_rows(path, unlocked, json_object_get(settings, "tables"), session, out, ret);
		/* A read without a lock is valid only if the store did not change meanwhile. */
		read_header(path, "", &after);
		/* A locked read can also fail because the last connection closed meanwhile, and deleted -wal. */
		if (unlocked ? host_stat_hash(&after.stat) == host_stat_hash(&store.stat)
			     : r == 0 || attempt >= ATTEMPTS || !is_closed_wal_database(path, &after))
			return r < 0 ? -EIO : 0;
		projected_clear(ret);
		buffer_truncate(out, 0);
	}
}

static bool has_content(int fd, const struct buffer *content)
{
	char chunk[16384];
	size_t done = 0;
	ssize_t got;

	while ((got = pread(fd, chunk, sizeof(chunk), (off_t)done)) > 0) {
		if ((size_t)got > content->length - done ||
		    memcmp(chunk, buffer_text(content) + done, (size_t)got) != 0)
			return false;
		done += (size_t)got;
	}
	return got == 0 && done == content->length;
}

void projected_clear(struct projected *projected)
{
	close_fd(&projected->fd);
	free(TAKE(projected->cause));
	json_decref(TAKE(projected->report));
}

void projection_build(const char *path, const json_t *settings, const char *session, int previous_fd,
		      struct projected *ret)
{
	_cleanup_buffer_ struct buffer content = {0};
	bool reliable;
	uint64_t before = hash_store(path, &reliable);

	*ret = (struct projected){.fd = -1};
	ret->error = project(path, settings, session, &content, ret);
	ret->outrun = hash_store(path, &reliable) != before;
	/* Keep an equal previous file, so that another session's commit does not drop this one's page cache. */
	ret->unchanged = !ret->error && previous_fd >= 0 && has_content(previous_fd, &content);
	if (!ret->error && !ret->unchanged &&
	    (ret->fd = file_from_memory("isoview-projection", content.data, content.length)) < 0) {
		ret->error = -EIO;
		ret->cause = xasprintf("cannot hold the snapshot: %s", strerrordesc_np(-ret->fd));
	}
	/* The error may be transient, such as SQLITE_BUSY, so make the next access try again. */
	if (ret->error)
		ret->source = 0;
}
