#include "projection/projection.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/host.h"
#include "base/json.h"
#include "base/text.h"

#define MEMBER_STORE_LIMIT ((size_t)256 << 20)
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
uint64_t projection_store_version(const char *path)
{
	struct file_header store, shm;
	uint64_t source;

	read_header(path, "", &store);
	read_header(path, "-shm", &shm);
	if (store.error || host_stat_is_racy(&store.stat))
		return 0;
	source = host_stat_hash(&store.stat) ^ shm.stat.st.st_ino;
	for (size_t i = 0; i < sizeof(store.bytes); i++)
		source = text_hash(source ^ (uint64_t)store.bytes[i] << 8 ^ shm.bytes[i], "");
	/* A writer in exclusive locking mode keeps no -shm. */
	read_header(path, "-wal", &store);
	if (shm.error && !store.error)
		return host_stat_is_racy(&store.stat) ? 0 : source ^ host_stat_hash(&store.stat);
	return source;
}

static int project_member(const char *path, const char *session, struct buffer *out, char **ret_cause)
{
	_cleanup_close_ int fd = file_open_exact(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0, 0);
	_cleanup_buffer_ struct buffer bytes = {0};
	_cleanup_json_ json_t *store = NULL;
	_cleanup_json_ json_t *own = NULL;
	struct json_fault fault;
	int r = fd < 0 ? fd : file_read(fd, MEMBER_STORE_LIMIT, &bytes);

	if (r < 0) {
		*ret_cause = xstrdup(r == -EFBIG ? "it is over the limit of 256 MiB" : strerrordesc_np(-r));
		return -1;
	}
	store = json_read_forgiving(&bytes, JSON_ANY_COUNT | JSON_ALLOW_NUL, &fault);
	/* An integer past 64 bits in one session's member must not take the store from all the others. */
	if (!store)
		store = json_read_forgiving(&bytes, JSON_ANY_COUNT | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &fault);
	if (!json_is_object(store)) {
		*ret_cause = store ? xstrdup("it is not a JSON object")
				   : xasprintf("it is not valid JSON, at line %d", fault.line);
		return -1;
	}
	own = json_pack("{s:O*}", session, json_object_get(store, session));
	json_print(out, own, JSON_INDENT(2));
	buffer_add_char(out, '\n');
	return 0;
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
			return project_member(path, session, out, &ret->cause) < 0 ? -EIO : 0;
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
		free(TAKE(ret->cause));
		buffer_truncate(out, 0);
	}
}

static bool has_content(int fd, const struct buffer *content)
{
	_cleanup_buffer_ struct buffer held = {0};
	char *bytes = buffer_reserve(&held, content->length + 1);

	return fd >= 0 && pread(fd, bytes, content->length + 1, 0) == (ssize_t)content->length &&
	       !memcmp(bytes, buffer_text(content), content->length);
}

void projection_build(const char *path, const json_t *settings, const char *session, int previous_fd,
		      struct projected *ret)
{
	_cleanup_buffer_ struct buffer content = {0};

	*ret = (struct projected){.fd = -1};
	ret->error = project(path, settings, session, &content, ret);
	/* Keep an equal previous file, so that another session's commit does not drop this one's page cache. */
	ret->unchanged = !ret->error && has_content(previous_fd, &content);
	if (!ret->error && !ret->unchanged &&
	    (ret->fd = file_from_memory("isoview-projection", content.data, content.length)) < 0) {
		ret->error = -EIO;
		ret->cause = xasprintf("cannot hold the snapshot: %s", strerrordesc_np(-ret->fd));
	}
	/* The error may be transient, such as SQLITE_BUSY, so make the next access try again. */
	if (ret->error)
		ret->source = 0;
}
