#include "record/log.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#define RELEASE_STEP ((size_t)1 << 20)
/* Such a handle holds a node id, which lasts only as long as the kernel caches the file. */
#define FUSE_HANDLE_TYPE 0x81

/* An entry in the file, in the machine's byte order. Its path follows, with the terminator. */
struct stored {
	uint64_t checksum; /* of all that follows */
	uint32_t length, kind;
	uint64_t number;
	int64_t time;
	struct file_state state;
};

/* Of all but the first 8 bytes. */
static uint64_t checksum(const char *entry, size_t length)
{
	uint64_t sum = length;

	for (size_t at = sizeof(sum); at < length; at += sizeof(sum)) {
		uint64_t word = 0;

		memcpy(&word, entry + at, length - at < sizeof(word) ? length - at : sizeof(word));
		sum = (sum ^ word) * 0x9e3779b97f4a7c15U;
		sum ^= sum >> 29;
	}
	return sum;
}

char *record_path(const char *state_dir, const char *session)
{
	return xasprintf("%s/" RECORD_DIRECTORY "/%s", state_dir, session);
}

/* Without this, a file that reuses the inode number of one that the session made would never be saved. */
static int find_birth(int dir_fd, const char *name, const struct host_stat *stat, int64_t *ret)
{
	union {
		struct file_handle handle;
		char room[sizeof(struct file_handle) + MAX_HANDLE_SZ];
	} found = {.handle.handle_bytes = MAX_HANDLE_SZ};

	*ret = 0;
	if (stat->has_btime) {
		*ret = (int64_t)((uint64_t)stat->btime.tv_sec * SECOND + (uint64_t)stat->btime.tv_nsec);
		return 0;
	}
	if (name_to_handle_at(dir_fd, name, &found.handle, &(int){0}, AT_EMPTY_PATH) < 0)
		return errno == EIO || errno == ENOENT || errno == ESTALE ? -errno : 0;
	if (found.handle.handle_type != FUSE_HANDLE_TYPE)
		*ret = (int64_t)checksum(found.room, sizeof(found.handle) + found.handle.handle_bytes);
	return 0;
}

int file_state_of(int dir_fd, const char *name, struct file_state *ret)
{
	struct host_stat stat;
	int64_t birth = 0;
	int r = dir_fd < 0 ? dir_fd : host_stat(dir_fd, name, &stat);

	*ret = (struct file_state){0};
	if (r == 0 && !S_ISDIR(stat.st.st_mode))
		r = find_birth(dir_fd, name, &stat, &birth);
	if (r < 0)
		return r == -ENOENT || r == -ENOTDIR || r == -ELOOP ? 0 : r;
	*ret = (struct file_state){
		.device = stat.st.st_dev,
		.inode = stat.st.st_ino,
		.birth = birth,
		.ctime = clock_nanoseconds(stat.st.st_ctim),
		.size = stat.st.st_size,
		.mtime_seconds = stat.st.st_mtim.tv_sec,
		.mtime_nanoseconds = (uint32_t)stat.st.st_mtim.tv_nsec,
		.mode = stat.st.st_mode,
		.uid = stat.st.st_uid,
		.gid = stat.st.st_gid,
		.links = (uint32_t)stat.st.st_nlink,
		.kibibytes = stat.st.st_blocks / 2 < UINT32_MAX ? (uint32_t)((stat.st.st_blocks + 1) / 2) : UINT32_MAX,
	};
	return 0;
}

uint64_t file_state_key(const struct file_state *state)
{
	return text_hash(text_hash(text_hash(state->device, "") ^ state->inode, "") ^ (uint64_t)state->birth, "");
}

bool file_state_same_size_and_time(const struct file_state *a, const struct file_state *b)
{
	return a->size == b->size && a->mtime_seconds == b->mtime_seconds &&
	       a->mtime_nanoseconds == b->mtime_nanoseconds;
}

void log_add(struct buffer *entries, const struct entry *entry)
{
	const char *path = entry->path ? entry->path : "";
	size_t start = entries->length, path_size = strlen(path) + 1;
	struct stored stored = {.length = (uint32_t)(sizeof(stored) + path_size),
				.kind = entry->kind,
				.number = entry->number,
				.time = entry->time ? entry->time : clock_wall(),
				.state = entry->state};

	buffer_append(entries, &stored, sizeof(stored));
	buffer_append(entries, path, path_size);
	stored.checksum = checksum(entries->data + start, stored.length);
	memcpy(entries->data + start, &stored.checksum, sizeof(stored.checksum));
}

int log_write(int fd, struct buffer *entries)
{
	int r = entries->length ? file_write(fd, entries->data, entries->length) : 0;

	buffer_truncate(entries, 0);
	return r;
}

int log_append(int fd, const struct entry *entry)
{
	_cleanup_buffer_ struct buffer entries = {0};

	log_add(&entries, entry);
	return fd < 0 ? fd : log_write(fd, &entries);
}

int log_create(int record_fd, const char *name)
{
	_cleanup_close_ int fd =
		negative_errno(openat(record_fd, "new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
	int r = log_append(fd, &(struct entry){ENTRY_FORMAT, .number = RECORD_FORMAT});

	return r < 0 ? r : negative_errno(renameat(record_fd, "new", record_fd, name));
}

int log_open(int record_fd, const char *name)
{
	return record_fd < 0 ? record_fd : negative_errno(openat(record_fd, name, O_RDWR | O_APPEND | O_CLOEXEC));
}

int log_map(int fd, struct log *ret)
{
	struct entry first;
	struct stat st;
	void *data;

	*ret = (struct log){0};
	if (fd < 0 || fstat(fd, &st) < 0)
		return fd < 0 ? fd : negative_errno(-1);
	/* A power cut can leave a new log empty. */
	if (!st.st_size)
		return 0;
	data = mmap(NULL, (size_t)st.st_size, PROT_READ, MAP_SHARED, fd, 0);
	if (data == MAP_FAILED)
		return negative_errno(-1);
	*ret = (struct log){data, (size_t)st.st_size};
	if (!log_next(ret, &first) || first.kind != ENTRY_FORMAT)
		return -EBADMSG;
	return first.number > RECORD_FORMAT ? -EPROTONOSUPPORT : 0;
}

bool log_next(struct log *log, struct entry *ret)
{
	for (; log->at - log->released >= RELEASE_STEP; log->released += RELEASE_STEP)
		madvise(log->data + log->released, RELEASE_STEP, MADV_DONTNEED);
	for (struct stored stored; log->size - log->at > sizeof(stored); log->at++) {
		const char *start = log->data + log->at;

		/* A path cannot pass for an entry: `kind` has bytes that are 0, and a path has none. */
		memcpy(&stored, start, sizeof(stored));
		if (!stored.kind || stored.kind > UINT8_MAX || stored.length <= sizeof(stored) ||
		    stored.length > log->size - log->at || start[stored.length - 1] ||
		    stored.checksum != checksum(start, stored.length))
			continue;
		*ret = (struct entry){stored.kind, start + sizeof(stored), stored.state, stored.number, stored.time};
		log->at += stored.length;
		return true;
	}
	return false;
}

void log_unmap(struct log *log)
{
	if (log->data)
		munmap(log->data, log->size);
	*log = (struct log){0};
}
