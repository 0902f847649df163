#include "record/changes.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "channel/channel.h"
#include "nodes/locate.h"
#include "nodes/refusals.h"
#include "policy/size-limits.h"
#include "record/originals.h"
#include "record/recorder.h"

#define BATCH_SIZE (64 << 10)
#define DEFAULT_LIMIT ((uint64_t)1 << 30)
#define LOOK_LIMIT 3

static bool is_recorded(const struct view *view, bool is_private)
{
	return view->recorder && view->recorder->changes && !is_private;
}

int record_log_fd(const struct view *view)
{
	return is_recorded(view, false) ? view->recorder->changes_fd : -EBADF;
}

static int flush(struct recorder *recorder)
{
	if (recorder->changes_fd >= 0)
		return log_write(recorder->changes_fd, &recorder->entries);
	buffer_truncate(&recorder->entries, 0);
	return recorder->changes_fd;
}

static int commit(struct recorder *recorder, const struct entry *entry)
{
	int r;

	log_add(&recorder->entries, entry);
	r = flush(recorder);
	if (r == 0)
		recorder_learn(recorder, entry);
	return r;
}

/* `changes` looks through that grant for the other names of a file that has several. */
static int note_grant(struct view *view, const char *path)
{
	_cleanup_free_ char *names = xstrdup(path);
	_cleanup_buffer_ struct buffer grant = {0};
	struct decision decision;

	decide_root(view->rules->tree, &decision);
	component_foreach (name, names) {
		if (decision.access == ACCESS_WRITE && !decision_is_private(&decision))
			break;
		buffer_printf(&grant, "/%s", name);
		decide_child(view->rules->tree, &decision, name, &decision);
	}
	if (recorder_knows_path(view->recorder, buffer_text(&grant)) & KNOWN_GRANT)
		return 0;
	return commit(view->recorder, &(struct entry){ENTRY_GRANT, buffer_text(&grant)});
}

static int look(struct recorder *recorder, int dir_fd, const char *name, struct file_state *ret)
{
	bool committed = task_self.committed;
	unsigned tries = 0;
	uint64_t looks;
	int r;

	/* A request that is cancelled must still say what it has left. */
	task_self.committed = true;
	/* Another task may log a later state while this one is suspended, and the log would then be out of order. */
	do {
		looks = recorder->looks;
		r = file_state_of(dir_fd, name, ret);
	} while (looks != recorder->looks && ++tries < LOOK_LIMIT);
	recorder->looks++;
	task_self.committed = committed;
	return r;
}

/* Adds an entry for what is at `name` to those that are to be written. `ret` may be NULL. */
static int observe(struct view *view, int dir_fd, const char *name, struct entry seen, struct file_state *ret)
{
	/* Another task may use the buffer of locate_path(). */
	_cleanup_free_ char *path = xstrdup(seen.path);
	struct recorder *recorder = view->recorder;
	int r = look(recorder, dir_fd, name, &seen.state);

	if (ret)
		*ret = seen.state;
	if (r < 0)
		return r;
	seen.path = path;
	if (seen.kind == ENTRY_MADE)
		return commit(recorder, &seen);
	log_add(&recorder->entries, &seen);
	if (seen.state.links > 1 && !S_ISDIR(seen.state.mode) && *path &&
	    !(recorder_knows_file(recorder, &seen.state) & KNOWN_MADE))
		return note_grant(view, path);
	return recorder->entries.length < BATCH_SIZE ? 0 : flush(recorder);
}

static int observe_name(const struct record_name *name, enum entry_kind kind, struct file_state *ret)
{
	return observe(name->view, name->dir_fd, name->name,
		       (struct entry){kind, locate_path(name->view, name->parent, name->name)}, ret);
}

static const char *path_if_attached(struct view *view, const struct node *node)
{
	for (const struct node *at = node; at->place; at = node_parent(&view->nodes, at))
		if (!at->attached)
			return "";
	return locate_path(view, node, NULL);
}

static uint64_t next_original(struct recorder *recorder)
{
	uint64_t now = (uint64_t)clock_wall();

	return recorder->last_original = now > recorder->last_original ? now : recorder->last_original + 1;
}

static int make_original(struct view *view, int fd, const struct entry *entry, uint64_t unless_known)
{
	struct recorder *recorder = view->recorder;
	struct original_name name = original_name(entry->number);
	int r = entry->kind == ENTRY_LINKED ? original_link(fd, recorder->originals_fd, name.text)
					    : original_copy(fd, &entry->state, recorder->originals_fd, name.text);

	if (r < 0)
		return r;
	/* Another task saved it while this one was suspended, and may have written to it since. */
	if (recorder_knows_file(recorder, &entry->state) & unless_known) {
		unlinkat(recorder->originals_fd, name.text, 0);
		return 0;
	}
	r = commit(recorder, entry);
	if (r < 0)
		unlinkat(recorder->originals_fd, name.text, 0);
	else if (entry->kind == ENTRY_COPIED)
		r = negative_errno(fdatasync(recorder->changes_fd));
	else
		/* The link reaches the disk with the removal. This has the entry written by then, and waits for
		 * nothing. */
		sync_file_range(recorder->changes_fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	return r;
}

/* A long copy is suspended like any slow host call, and the view goes on. */
static int save(struct view *view, int fd, const struct file_state *state, enum entry_kind kind)
{
	struct recorder *recorder = view->recorder;
	uint64_t enough = KNOWN_MADE | (kind == ENTRY_LINKED ? KNOWN_LINKED : KNOWN_COPIED);
	uint64_t cost = original_cost(state), limit = policy_limit(view->rules->spec.policy, "record");
	int32_t *changing;
	int r;

	if (recorder_knows_file(recorder, state) & enough)
		return 0;
	if (recorder->saved_bytes + cost > (limit ? limit : DEFAULT_LIMIT))
		return -EDQUOT;
	/* Now, because only the task that writes the entries learns whether that has failed. */
	r = flush(recorder);
	if (r < 0)
		return r;
	/* Saving is no effect of the request's own: it can still be cancelled by a revocation. */
	changing = TAKE(task_self.changing);
	recorder->saved_bytes += cost;
	r = make_original(view, fd, &(struct entry){kind, "", *state, next_original(recorder)}, enough);
	recorder->saved_bytes -= cost;
	task_self.changing = changing;
	return r;
}

static int save_before_removal(const struct record_name *name, const struct file_state *state)
{
	uint64_t known = recorder_knows_file(name->view->recorder, state);
	_cleanup_close_ int fd = -1;
	int r;

	if (!state->mode || S_ISDIR(state->mode) || (known & (KNOWN_MADE | KNOWN_LINKED)))
		return 0;
	/* With a copy, a link is needed only to give the name back to a file that has others. */
	if ((known & KNOWN_COPIED) && state->links == 1)
		return 0;
	fd = host_open(name->dir_fd, name->name, O_PATH | O_NOFOLLOW);
	r = fd < 0 ? fd : save(name->view, fd, state, ENTRY_LINKED);
	return r < 0 && fd >= 0 ? save(name->view, fd, state, ENTRY_COPIED) : r;
}

/* Ends a first hook. The session's error alone would send the operator to the wrong disk. */
static int admit(struct view *view, const struct node *node, const char *name, int result)
{
	int r = result < 0 ? result : flush(view->recorder);

	if (r == -EDQUOT || r == -ENOSPC)
		refusals_add(view->refusals, "write", locate_path(view, node, name), -r, REASON_RECORD_FULL, NULL);
	return r;
}

int record_before_create(struct record_name name)
{
	if (!is_recorded(name.view, name.is_private))
		return 0;
	return admit(name.view, name.parent, name.name, observe_name(&name, ENTRY_FOUND, NULL));
}

int record_before_remove(struct record_name name)
{
	struct file_state state;
	int r;

	if (!is_recorded(name.view, name.is_private))
		return 0;
	r = observe_name(&name, ENTRY_FOUND, &state);
	if (r == 0)
		r = save_before_removal(&name, &state);
	return admit(name.view, name.parent, name.name, r);
}

void record_after(struct record_name name, bool made)
{
	if (is_recorded(name.view, name.is_private) && observe_name(&name, made ? ENTRY_MADE : ENTRY_LEFT, NULL) == 0)
		flush(name.view->recorder);
}

void record_created(struct record_name name, int fd, bool named)
{
	if (is_recorded(name.view, name.is_private))
		observe(name.view, fd, "",
			(struct entry){ENTRY_MADE, named ? locate_path(name.view, name.parent, name.name) : ""}, NULL);
}

/* One end of a rename, and a path beneath it. */
struct side {
	const struct record_name *name;
	char *path;
	int fd;
};

static void side_clear(struct side *side)
{
	free(side->path);
	close_fd(&side->fd);
}

static struct side side_open(const struct record_name *name, const char *beneath, int flags)
{
	_cleanup_free_ char *relative = xasprintf("%s%s", name->name, beneath);

	return (struct side){name, xasprintf("%s%s", locate_path(name->view, name->parent, name->name), beneath),
			     host_open(name->dir_fd, relative, flags | O_DIRECTORY)};
}

static int observe_child(const struct side *side, const char *child, enum entry_kind kind, struct file_state *ret)
{
	_cleanup_free_ char *path = path_join(side->path, child);

	return observe(side->name->view, side->fd, child, (struct entry){kind, path}, ret);
}

static int observe_directory(const struct record_name *full, const struct record_name *other, const char *beneath,
			     enum entry_kind kind, struct strings *queue)
{
	_cleanup_(side_clear) struct side here = side_open(full, beneath, O_PATH);
	_cleanup_(side_clear) struct side there = side_open(other, beneath, O_PATH);
	int r = here.fd < 0 ? here.fd : host_open(here.fd, "", O_RDONLY | O_DIRECTORY);
	DIR *directory = file_open_stream(r);
	struct file_state own, state;

	if (!directory)
		return r < 0 ? r : -EIO;
	r = file_state_of(here.fd, "", &own);
	for (const struct dirent *child; r == 0 && (errno = 0, child = readdir(directory));) {
		if (text_equal(child->d_name, ".") || text_equal(child->d_name, ".."))
			continue;
		r = observe_child(&there, child->d_name, kind, NULL);
		if (r == 0)
			r = observe_child(&here, child->d_name, kind, &state);
		/* `undo` could not take a mount back. */
		if (r == 0 && S_ISDIR(state.mode) && state.device != own.device)
			r = -EBUSY;
		if (r == 0 && S_ISDIR(state.mode))
			strings_push(queue, xasprintf("%s/%s", beneath, child->d_name));
	}
	r = r < 0 ? r : -errno;
	closedir(directory);
	return r == -EDEADLK ? -EBUSY : r;
}

/* A directory takes every path beneath it along. Each is logged at both ends, and no file needs saving. */
static int observe_tree(const struct record_name *full, const struct record_name *other, enum entry_kind kind)
{
	/* No other request may add to the tree behind the walk. */
	WITH_PATIENCE(PATIENCE_ENDLESS);
	_cleanup_strings_ struct strings queue = {0};
	int r = 0;

	strings_add(&queue, "");
	for (size_t i = 0; r == 0 && i < queue.count; i++) {
		r = observe_directory(full, other, queue.items[i], kind, &queue);
		free(TAKE(queue.items[i]));
	}
	return r;
}

static int observe_rename(const struct record_name *from, const struct record_name *to, enum entry_kind kind,
			  struct file_state *ret_target)
{
	struct file_state source;
	int r = observe_name(from, kind, &source);

	if (r == 0)
		r = observe_name(to, kind, ret_target);
	if (r == 0 && S_ISDIR(source.mode))
		r = observe_tree(from, to, kind);
	if (r == 0 && S_ISDIR(ret_target->mode))
		r = observe_tree(to, from, kind);
	return r;
}

/* Only a file can move between the host and a private name. There it is written unrecorded, so a link will not do. */
static int before_crossing(const struct record_name *name, bool leaves)
{
	_cleanup_close_ int fd = -1;
	struct file_state state;
	int r;

	if (!leaves)
		return record_before_remove(*name);
	r = observe_name(name, ENTRY_FOUND, &state);
	if (r == 0 && state.mode && !S_ISDIR(state.mode))
		r = fd = host_open(name->dir_fd, name->name, O_PATH | O_NOFOLLOW);
	if (fd >= 0)
		r = save(name->view, fd, &state, ENTRY_COPIED);
	return admit(name->view, name->parent, name->name, r);
}

int record_before_rename(struct record_name from, struct record_name to, bool exchange)
{
	struct file_state target;
	int r;

	if (!is_recorded(from.view, from.is_private && to.is_private))
		return 0;
	if (from.is_private != to.is_private)
		return from.is_private ? before_crossing(&to, exchange) : before_crossing(&from, true);
	r = observe_rename(&from, &to, ENTRY_FOUND, &target);
	if (r == 0 && !exchange)
		r = save_before_removal(&to, &target);
	return admit(to.view, to.parent, to.name, r);
}

void record_after_rename(struct record_name from, struct record_name to)
{
	struct file_state target;

	if (from.is_private || to.is_private) {
		record_after(from.is_private ? to : from, false);
	} else if (is_recorded(from.view, false)) {
		observe_rename(&from, &to, ENTRY_LEFT, &target);
		flush(from.view->recorder);
	}
}

static int before_change(struct view *view, const struct node *node, int fd, struct entry entry, bool content)
{
	int r;

	if (!is_recorded(view, node->is_private))
		return 0;
	entry.path = path_if_attached(view, node);
	r = observe(view, fd, "", entry, &entry.state);
	/* `undo` gives set-id bits only to bytes that were saved with them. */
	if (r == 0 && S_ISREG(entry.state.mode) && (content || mode_is_set_id(entry.state.mode)))
		r = save(view, fd, &entry.state, ENTRY_COPIED);
	return admit(view, node, NULL, r);
}

int record_before_change(struct view *view, const struct node *node, int fd, enum record_effect effect)
{
	return before_change(view, node, fd, (struct entry){ENTRY_FOUND}, effect == RECORD_CONTENT);
}

int record_open(struct view *view, const struct node *node, int fd)
{
	return before_change(view, node, fd, (struct entry){ENTRY_OPENED, .number = channel_serial(view)}, true);
}

static void after_change(struct view *view, int fd, struct entry entry)
{
	if (observe(view, fd, "", entry, NULL) == 0)
		flush(view->recorder);
}

void record_after_change(struct view *view, const struct node *node, int fd)
{
	if (is_recorded(view, node->is_private))
		after_change(view, fd, (struct entry){ENTRY_LEFT, path_if_attached(view, node)});
}

void record_open_failed(struct view *view, const struct node *node, int fd)
{
	if (is_recorded(view, node->is_private))
		after_change(view, fd, (struct entry){ENTRY_CLOSED, "", .number = channel_serial(view)});
}

void record_close(struct view *view, int fd)
{
	struct entry entry;

	if (is_recorded(view, false) && recorder_describe_close(view->shared, fd, &entry))
		after_change(view, fd, entry);
}
