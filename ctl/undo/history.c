#include "undo/history.h"

#include "access/ownership.h"
#include "access/permit.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

/* A write within this time of the last may leave ctime as it was. Some filesystems keep only whole or even seconds. */
static int64_t tick_after(int64_t ctime)
{
	return 12 * MILLISECOND + (ctime % SECOND ? 0 : 2 * SECOND);
}

void history_clear(struct history *history)
{
	free(history->files);
	free(history->names);
	free(history->run_ends);
	index_clear(&history->files_by_inode);
	index_clear(&history->names_by_path);
	index_clear(&history->files_by_handle);
	strings_free(&history->grants);
	strings_free(&history->paths);
	*history = (struct history){0};
}

static bool is_file(uint32_t mode)
{
	return mode && !S_ISDIR(mode);
}

static uint64_t inode_key(const struct file_state *state)
{
	return text_hash(text_hash(state->device, "") ^ state->inode, "");
}

static bool is_same_file(const struct file_state *a, const struct file_state *b)
{
	return a->inode == b->inode && a->birth == b->birth && (a->mode & S_IFMT) == (b->mode & S_IFMT) &&
	       (a->birth || a->device == b->device);
}

static bool has_same_attributes(const struct file_state *a, const struct file_state *b)
{
	return a->mode == b->mode && a->uid == b->uid && a->gid == b->gid && file_state_same_size_and_time(a, b);
}

uint32_t history_find_file(const struct history *history, const struct file_state *state, uint32_t likely)
{
	uint32_t number;

	if (likely && is_same_file(&history_file(history, likely)->last, state))
		return likely;
	number = (uint32_t)index_get(&history->files_by_inode, inode_key(state));
	return number && is_same_file(&history_file(history, number)->last, state) ? number : 0;
}

/* Two paths may have one hash. The later takes the next key that is free. */
static struct history_name *find_name(const struct history *history, const char *path, uint64_t *ret_key)
{
	uint64_t number;

	for (*ret_key = text_hash(0, path); (number = index_get(&history->names_by_path, *ret_key)); ++*ret_key)
		if (text_equal(history->names[number - 1].path, path))
			return &history->names[number - 1];
	return NULL;
}

struct history_name *history_find_name(const struct history *history, const char *path)
{
	return find_name(history, path, &(uint64_t){0});
}

uint32_t history_original(const struct history *history, const struct history_name *name)
{
	uint32_t number = name->first_file;

	while (number && history_file(history, number)->successor)
		number = history_file(history, number)->successor;
	return number;
}

static uint32_t current_run(const struct history *history)
{
	return (uint32_t)history->run_count + 1;
}

/* Whether the last change to the file can have been made in that run. */
static bool changed_in_run(const struct history *history, uint32_t run, const struct file_state *now)
{
	return run && (run > history->run_count || now->ctime <= history->run_ends[run - 1]);
}

static bool fits_mapping(const struct history *history, const struct history_file *file, const struct file_state *now)
{
	return changed_in_run(history, file->mapped_in, now) && now->size == file->last.size &&
	       now->mode == file->last.mode;
}

bool history_file_is_as_left(const struct history *history, const struct history_file *file,
			     const struct file_state *now)
{
	return (has_same_attributes(&file->last, now) && (!file->last.ctime || file->last.ctime == now->ctime)) ||
	       changed_in_run(history, file->changing_in, now) || fits_mapping(history, file, now);
}

bool history_name_is_as_left(const struct history *history, const struct history_name *name,
			     const struct file_state *now)
{
	if (changed_in_run(history, name->changing_in, now))
		return true;
	if (!is_file(name->last_mode) || !is_file(now->mode))
		return now->mode == name->last_mode;
	return is_same_file(&history_file(history, name->last_file)->last, now);
}

bool history_name_is_interrupted(const struct history *history, const struct history_name *name)
{
	return name->changing_in == current_run(history) ||
	       (name->file && history_file(history, name->file)->changing_in == current_run(history));
}

bool history_file_is_changed(const struct history *history, const struct history_file *file,
			     const struct file_state *now)
{
	return file->written || file->opens || file->changing_in || !has_same_attributes(&file->first, &file->last) ||
	       (now && now->ctime != file->last.ctime && fits_mapping(history, file, now));
}

bool history_name_is_changed(const struct history *history, const struct history_name *name)
{
	uint32_t original = history_original(history, name);

	if (name->changing_in || name->last_file != original)
		return true;
	return original ? history_file_is_changed(history, history_file(history, original), NULL)
			: name->first_mode != name->last_mode;
}

static uint32_t add_file(struct history *history, const struct file_state *state)
{
	history->files = array_grow(history->files, history->file_count, sizeof(*history->files));
	history->files[history->file_count++] = (struct history_file){*state, *state};
	index_set(&history->files_by_inode, inode_key(state), history->file_count);
	return (uint32_t)history->file_count;
}

/*
 * overlayfs gives a file a new birth time when a change copies it up, and a new inode number too if it has several
 * names. A rename or a link is such a change.
 */
static uint32_t find_copied_up(const struct history *history, const struct file_state *state)
{
	uint32_t number = (uint32_t)index_get(&history->files_by_inode, inode_key(state));
	const struct history_file *file;

	if (number && history_file(history, number)->changing_in)
		return number;
	number = number ? number : history->last_unnamed;
	file = history_file(history, number);
	return file && !file->last.ctime && has_same_attributes(&file->last, state) ? number : 0;
}

static uint32_t file_for(struct history *history, const struct entry *entry)
{
	const struct history_name *name;
	uint32_t number;

	if (!is_file(entry->state.mode))
		return 0;
	number = history_find_file(history, &entry->state, 0);
	if (number)
		return number;
	/* btrfs and overlayfs may have another device number each time that they are mounted. */
	name = history_find_name(history, entry->path);
	number = name ? history_find_file(history, &entry->state, name->last_file) : 0;
	if (!number && entry->kind == ENTRY_LEFT)
		number = find_copied_up(history, &entry->state);
	if (!number)
		return add_file(history, &entry->state);
	index_set(&history->files_by_inode, inode_key(&entry->state), number);
	return number;
}

static void set_first(struct history *history, struct history_name *name, const struct file_state *state, uint32_t file)
{
	/* Someone else has moved a file of the session's here. Nothing of it was saved. */
	bool made = file && history_file(history, file)->made;

	*name = (struct history_name){.path = name->path,
				      .mtime_seconds = state->mtime_seconds,
				      .mtime_nanoseconds = state->mtime_nanoseconds,
				      .uid = state->uid,
				      .gid = state->gid,
				      .first_mode = made ? 0 : state->mode,
				      .last_mode = state->mode,
				      .first_file = made ? 0 : file,
				      .last_file = file,
				      .foreign = made};
}

static struct history_name *name_for(struct history *history, const char *path, const struct file_state *state,
				     uint32_t file)
{
	uint64_t key;
	struct history_name *name = find_name(history, path, &key);

	if (name)
		return name;
	history->names = array_grow(history->names, history->name_count, sizeof(*history->names));
	name = &history->names[history->name_count++];
	index_set(&history->names_by_path, key, history->name_count);
	strings_add(&history->paths, path);
	name->path = history->paths.items[history->paths.count - 1];
	set_first(history, name, state, file);
	return name;
}

void history_add_link(struct history *history, const char *path, uint32_t file)
{
	name_for(history, path, &history_file(history, file)->first, file);
}

static void leave_file(struct history_file *file, const struct entry *entry)
{
	if (file->copy && (entry->state.ctime != file->last.ctime ||
			   entry->time - entry->state.ctime < tick_after(entry->state.ctime)))
		file->written = true;
	file->last = entry->state;
	file->changing_in = 0;
}

static void leave_name(struct history *history, struct history_name *name, const struct entry *entry, uint32_t file)
{
	/* Losing a name changes a file's ctime, and nobody looks at it then. */
	if (name->last_file && name->last_file != file) {
		history_file(history, name->last_file)->last.ctime = 0;
		history_file(history, name->last_file)->changing_in = 0;
		history->last_unnamed = name->last_file;
	}
	name->last_mode = entry->state.mode;
	name->last_file = file;
	name->changing_in = 0;
}

static void find_file(struct history *history, struct history_file *file, const struct file_state *state)
{
	if (file->opens || history_file_is_as_left(history, file, state)) {
		file->written = file->written || (file->copy && file->mapped_in && state->ctime != file->last.ctime);
	} else if (file->copy || file->is_new || history_file_is_changed(history, file, NULL)) {
		file->foreign = true;
	} else {
		file->first = *state;
	}
	file->last = *state;
}

static void apply_found(struct history *history, const struct entry *entry)
{
	uint32_t number = file_for(history, entry), run = entry->kind == ENTRY_FOUND ? current_run(history) : 0;
	struct history_file *file = history_file(history, number);
	struct history_name *name = *entry->path ? name_for(history, entry->path, &entry->state, number) : NULL;

	history->last_unnamed = 0;
	if (name && !history_name_is_as_left(history, name, &entry->state)) {
		/* Where the session has left no trace, what someone else has put there is the original. */
		if (history_name_is_changed(history, name))
			name->foreign = true;
		else
			set_first(history, name, &entry->state, number);
		/* It is no name's original, so `undo` would remove it from wherever the session takes it. */
		if (name->foreign && file)
			file->foreign = true;
		if (name->foreign && name->last_file && number > name->last_file)
			history_file(history, name->last_file)->replaced_by = number;
	}
	if (name) {
		leave_name(history, name, entry, number);
		name->changing_in = run;
	}
	if (file) {
		find_file(history, file, &entry->state);
		file->changing_in = run;
	}
	if (file && entry->kind == ENTRY_OPENED) {
		uint64_t key = text_hash(entry->number, "");

		/* A request that is served again has the same serial. */
		file->opens += index_get(&history->files_by_handle, key) != number;
		index_set(&history->files_by_handle, key, number);
	}
}

static uint32_t apply_left(struct history *history, const struct entry *entry)
{
	bool made = entry->kind == ENTRY_MADE && is_file(entry->state.mode);
	size_t known = history->file_count;
	uint32_t number = made ? add_file(history, &entry->state) : file_for(history, entry);

	if (made)
		history_file(history, number)->made = true;
	if (number > known)
		history_file(history, number)->is_new = true;
	/* If the entry for what was found there is lost, the name must not pass for one that the session has added. */
	if (*entry->path)
		leave_name(history, name_for(history, entry->path, &entry->state, number), entry, number);
	if (number)
		leave_file(history_file(history, number), entry);
	return number;
}

static void apply_closed(struct history *history, const struct entry *entry)
{
	uint64_t key = text_hash(entry->number, ""), opened = index_get(&history->files_by_handle, key);
	struct history_file *file = history_file(history, opened ? (uint32_t)opened : file_for(history, entry));

	if (!file)
		return;
	if (opened && file->opens)
		file->opens--;
	index_remove(&history->files_by_handle, key);
	leave_file(file, entry);
	if (entry->kind == ENTRY_MAPPED)
		file->mapped_in = current_run(history);
}

/* The first of each kind counts. */
static void apply_saved(struct history *history, const struct entry *entry)
{
	struct history_file *file = history_file(history, file_for(history, entry));

	if (file && entry->kind == ENTRY_LINKED && !file->link)
		file->link = entry->number;
	if (file && entry->kind == ENTRY_COPIED && !file->copy) {
		file->copy = entry->number;
		file->copy_is_set_id = mode_is_set_id(entry->state.mode);
	}
}

static void end_run(struct history *history, int64_t time)
{
	for (size_t i = 0; i < history->files_by_handle.capacity; i++) {
		uint64_t number = history->files_by_handle.slots[i].value;

		if (number && number <= history->file_count) {
			history->files[number - 1].opens = 0;
			history->files[number - 1].written = true;
			history->files[number - 1].changing_in = current_run(history);
		}
	}
	index_clear(&history->files_by_handle);
	history->run_ends = array_grow(history->run_ends, history->run_count, sizeof(*history->run_ends));
	history->run_ends[history->run_count++] = time;
}

static void apply_restored(struct history *history, const struct entry *entry)
{
	uint32_t number = apply_left(history, entry);
	struct history_file *file = history_file(history, number);
	struct history_name *name = history_find_name(history, entry->path);

	if (name)
		name->foreign = false;
	if (!file || !entry->number || entry->number > history->file_count)
		return;
	if (number != entry->number)
		history_file(history, (uint32_t)entry->number)->successor = number;
	file->successor = file->opens = file->mapped_in = 0;
	file->first = entry->state;
	file->written = file->foreign = file->made = file->is_new = false;
	/* The next run saves it anew, with what others have written by then. */
	file->copy = 0;
}

void history_apply(struct history *history, const struct entry *entry)
{
	switch (entry->kind) {
	case ENTRY_FOUND:
	case ENTRY_OPENED:
		apply_found(history, entry);
		break;
	case ENTRY_LEFT:
	case ENTRY_MADE:
		apply_left(history, entry);
		break;
	case ENTRY_CLOSED:
	case ENTRY_MAPPED:
		apply_closed(history, entry);
		break;
	case ENTRY_LINKED:
	case ENTRY_COPIED:
		apply_saved(history, entry);
		break;
	case ENTRY_GRANT:
		if (!strings_contain(&history->grants, entry->path))
			strings_add(&history->grants, entry->path);
		break;
	case ENTRY_BEGUN:
		/* What an interrupted `undo` has left open must not cover edits made since. */
		end_run(history, history->last_time);
		break;
	case ENTRY_ENDED:
		end_run(history, entry->time);
		break;
	case ENTRY_RESTORED:
		apply_restored(history, entry);
		break;
	default:
		break;
	}
	history->last_time = entry->time;
}
