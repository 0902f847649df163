#include "record/recorder.h"

#include <sys/random.h>

#include "base/alloc.h"
#include "base/text.h"
#include "record/originals.h"

/* 32 MiB. Past it the index starts again, and a read may be logged, or a file saved, a second time. */
#define KNOWN_LIMIT 1500000

static int open_record(const struct spec *spec)
{
	_cleanup_free_ char *path = record_path(spec->state_dir, spec->session);

	return negative_errno(open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

uint64_t recorder_knows_file(const struct recorder *recorder, const struct file_state *state)
{
	return index_get(&recorder->known, file_state_key(state));
}

uint64_t recorder_knows_path(const struct recorder *recorder, const char *path)
{
	return index_get(&recorder->known, text_hash(recorder->seed, path));
}

void recorder_learn(struct recorder *recorder, const struct entry *entry)
{
	static const uint64_t facts[] = {
		[ENTRY_MADE] = KNOWN_MADE, [ENTRY_LINKED] = KNOWN_LINKED, [ENTRY_COPIED] = KNOWN_COPIED,
		[ENTRY_READ] = KNOWN_READ, [ENTRY_GRANT] = KNOWN_GRANT,   [ENTRY_RESTORED] = KNOWN_RESTORED};
	uint64_t fact = entry->kind < COUNT_OF(facts) ? facts[entry->kind] : 0, key, known;

	if (!fact || S_ISDIR(entry->state.mode))
		return;
	key = fact & (KNOWN_READ | KNOWN_GRANT) ? text_hash(recorder->seed, entry->path)
						: file_state_key(&entry->state);
	if (fact & (KNOWN_LINKED | KNOWN_COPIED))
		recorder->saved_bytes += original_cost(&entry->state);
	if (recorder->known.count >= KNOWN_LIMIT)
		index_clear(&recorder->known);
	known = index_get(&recorder->known, key);
	index_set(&recorder->known, key, (fact == KNOWN_RESTORED ? known & ~(uint64_t)KNOWN_COPIED : known) | fact);
}

static int load(struct recorder *recorder, int record_fd, const char *name)
{
	_cleanup_close_ int fd = log_open(record_fd, name);
	_cleanup_log_ struct log log = {0};
	int r = log_map(fd, &log);

	for (struct entry entry; r == 0 && log_next(&log, &entry);)
		recorder_learn(recorder, &entry);
	/* To the session, ENOENT would be about its own file. */
	return r < 0 ? -EIO : take_fd(&fd);
}

void recorder_attach(struct view *view, const struct spec *spec)
{
	_cleanup_close_ int record_fd = -1;
	struct recorder *recorder;

	if (!json_object_get(spec->policy, "record"))
		return;
	recorder = view->recorder = xcalloc(1, sizeof(*recorder));
	recorder->reads = policy_records(spec->policy, RECORD_READS);
	recorder->changes = policy_records(spec->policy, RECORD_CHANGES);
	/* So that a session cannot choose two paths with one hash, and hide the read of one. */
	if (getrandom(&recorder->seed, sizeof(recorder->seed), 0) < 0)
		recorder->seed = (uint64_t)clock_wall();
	record_fd = open_record(spec);
	recorder->reads_fd = recorder->reads ? load(recorder, record_fd, RECORD_READS) : -EBADF;
	recorder->changes_fd = recorder->changes ? load(recorder, record_fd, RECORD_CHANGES) : -EBADF;
	recorder->originals_fd = openat(record_fd, RECORD_ORIGINALS, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (recorder->originals_fd < 0) {
		close_fd(&recorder->changes_fd);
		recorder->changes_fd = -EIO;
	}
}

void recorder_detach(struct view *view)
{
	struct recorder *recorder = TAKE(view->recorder);

	if (!recorder)
		return;
	close_fd(&recorder->reads_fd);
	close_fd(&recorder->changes_fd);
	close_fd(&recorder->originals_fd);
	buffer_free(&recorder->entries);
	index_clear(&recorder->known);
	free(recorder);
}

bool recorder_describe_close(const struct shared *shared, int fd, struct entry *ret)
{
	const struct descriptor *handle = &shared->descriptors[fd];
	const struct node *node = &shared->nodes[handle->node];

	if (handle->kind != DESCRIPTOR_HANDLE || need_for_open(handle->open_flags) != NEED_WRITE || node->is_private)
		return false;
	/* With passthrough a mapping holds the host's file, and not the one whose release the server hears of. */
	*ret = (struct entry){node->backing_id && (handle->open_flags & O_ACCMODE) == O_RDWR ? ENTRY_MAPPED
											     : ENTRY_CLOSED,
			      "", .number = handle->serial};
	return true;
}

/* File times come from the coarse clock. Once that has moved on, a later change is known by its ctime. */
static void wait_for_coarse_clock(int64_t time)
{
	struct timespec now;

	for (int i = 0; i < 50 && clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0 && clock_nanoseconds(now) <= time;
	     i++)
		clock_sleep(MILLISECOND / 2);
}

void recorder_end(const struct shared *shared, const struct spec *spec)
{
	_cleanup_close_ int record_fd = policy_records(spec->policy, RECORD_CHANGES) ? open_record(spec) : -EBADF;
	_cleanup_close_ int log_fd = log_open(record_fd, RECORD_CHANGES);
	_cleanup_buffer_ struct buffer entries = {0};
	struct entry entry;

	if (log_fd < 0)
		return;
	/* Not if a disk hangs: the keeper has to end. */
	for (int fd = 0; fd < shared->descriptor_count; fd++)
		if (recorder_describe_close(shared, fd, &entry) && !shared->suspended && !shared->lingering &&
		    file_state_of(fd, "", &entry.state) == 0)
			log_add(&entries, &entry);
	entry = (struct entry){ENTRY_ENDED, .time = clock_wall()};
	log_add(&entries, &entry);
	if (log_write(log_fd, &entries) == 0 && shared->passthrough)
		wait_for_coarse_clock(entry.time);
}
