#include "cache/watch.h"

#include <fcntl.h>
#include <search.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>

#include "base/alloc.h"
#include "base/case.h"
#include "base/file.h"
#include "base/text.h"
#include "cache/suspects.h"
#include "nodes/descriptors.h"
#include "nodes/locate.h"
#include "nodes/queue.h"

#define NAME_EVENTS (IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO)
/* A write through a mapping raises no event of its own; closing the file does. */
#define CONTENT_EVENTS (IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE)
/* Watches come out of one allowance for each user, and one view must not take its neighbours' share. */
#define DEFAULT_WATCH_LIMIT 16384
#define EVENT_BATCH (10 * MILLISECOND)

/* A bind mount on the host can give one directory several paths. */
struct watch {
	int descriptor;
	bool content;
	struct user {
		struct node *node;
		const struct position *position;
		int64_t rules_version; /* of the rules that `position` belongs to */
	} * users;
	size_t user_count;
};

struct watches {
	void *index; /* struct watch by descriptor, for tfind() */
	size_t count, limit;
	bool incomplete;       /* a directory could not be watched */
	int64_t drained_at;    /* when events were last read */
	int64_t changed_at;    /* when the session last changed something */
	int64_t rules_version; /* when view->rules were made */
	int64_t next_version;  /* of those that were begun last; the same, unless they are being made */
	int64_t checking_rules, checking_manifest; /* the version that a task is comparing with the host, or 0 */
	int64_t rules_checked;                     /* when their unwatched inputs were last compared with the host */
	bool rules_dirty;                          /* something that they were made from has changed */
};

static int compare_watches(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static struct watch *find_watch(const struct view *view, int descriptor)
{
	struct watch **found = tfind(&descriptor, &view->watches->index, compare_watches);

	return found ? *found : NULL;
}

static void free_watch(void *watch)
{
	free(((struct watch *)watch)->users);
	free(watch);
}

void watch_attach(struct view *view)
{
	uint64_t limit = DEFAULT_WATCH_LIMIT;

	view->watches = xcalloc(1, sizeof(*view->watches));
	text_to_number(getenv("ISOVIEW_MAX_WATCHES"), INT32_MAX, &limit);
	view->watches->limit = limit;
	if (limit && view->shared->inotify_fd < 0)
		view->shared->inotify_fd = shared_keep(view->shared, inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
}

void watch_detach(struct view *view)
{
	tdestroy(view->watches->index, free_watch);
	free(TAKE(view->watches));
}

size_t watch_count(const struct view *view)
{
	return view->watches->count;
}

bool watch_is_complete(const struct view *view)
{
	return view->rules->all_watched && !view->watches->incomplete;
}

void watch_note_write(struct view *view)
{
	view->watches->changed_at = clock_now();
}

int64_t watch_rules_version(const struct view *view)
{
	return view->watches->rules_version;
}

bool watch_rules_dirty(const struct view *view)
{
	return view->watches->rules_dirty && !watch_making_rules(view) && !task_is_cancelled();
}

bool watch_making_rules(const struct view *view)
{
	return view->watches->next_version != view->watches->rules_version;
}

int64_t watch_events_read(const struct view *view)
{
	return view->watches->drained_at;
}

int64_t watch_rules_checked(const struct view *view)
{
	return view->watches->rules_checked;
}

/* One task at a time, or a path that hangs would take a thread for each check. NULL is for all positions. */
static void check(struct view *view, int64_t *checking, const struct position *position, bool only_unwatched)
{
	WITH_PATIENCE(PATIENCE_LONG);
	int64_t version = view->watches->rules_version;

	if (view->watches->rules_dirty || *checking == version || task_is_cancelled())
		return;
	*checking = version;
	if (position ? rules_stale_at(view->rules, position) : rules_stale(view->rules, only_unwatched))
		view->watches->rules_dirty = view->watches->rules_dirty || view->watches->rules_version == version;
	if (*checking == version)
		*checking = 0;
}

void watch_check_rules(struct view *view, bool only_unwatched)
{
	check(view, &view->watches->checking_rules, NULL, only_unwatched);
	view->watches->rules_checked = clock_now();
}

void watch_check_manifest(struct view *view)
{
	/* Each is taken from the rules of that moment, which can change during a check. */
	for (int i = 0; i < 2; i++) {
		const struct position *file = i ? view->rules->digests_position : view->rules->manifest_position;

		if (position_parent(file) && !position_children_watched(position_parent(file)))
			check(view, &view->watches->checking_manifest, file, false);
	}
}

static struct watch *add_watch(struct view *view, int fd, bool content)
{
	uint32_t mask = NAME_EVENTS | IN_ONLYDIR | IN_MASK_ADD | (content ? CONTENT_EVENTS : 0);
	/* Where case is ignored, an event may spell a name otherwise than its node or its rule does. */
	int descriptor = fs_misses_inotify_events(fd) || case_is_flagged(fd)
				 ? -1
				 : inotify_add_watch(view->shared->inotify_fd, file_fd_path(fd).text, mask);
	struct watch *watch = find_watch(view, descriptor);

	if (descriptor < 0 || watch)
		return watch;
	if (view->watches->count >= view->watches->limit) {
		inotify_rm_watch(view->shared->inotify_fd, descriptor);
		return NULL;
	}
	watch = xcalloc(1, sizeof(*watch));
	watch->descriptor = descriptor;
	if (!tsearch(watch, &view->watches->index, compare_watches))
		alloc_fail();
	view->watches->count++;
	return watch;
}

static void add_user(struct watch *watch, struct user user)
{
	watch->users = xrealloc(watch->users, watch->user_count + 1, sizeof(user));
	watch->users[watch->user_count++] = user;
}

static void remove_watch(struct view *view, struct watch *watch)
{
	inotify_rm_watch(view->shared->inotify_fd, watch->descriptor);
	tdelete(watch, &view->watches->index, compare_watches);
	free_watch(watch);
	view->watches->count--;
}

/* Removes `node`, and the positions of rules that are gone. */
static void remove_users(struct view *view, struct watch *watch, const struct node *node)
{
	size_t kept = 0;

	for (size_t i = 0; i < watch->user_count; i++)
		if (watch->users[i].node ? watch->users[i].node != node
					 : watch->users[i].rules_version == view->watches->rules_version ||
						   watch->users[i].rules_version == view->watches->next_version)
			watch->users[kept++] = watch->users[i];
	watch->user_count = kept;
	if (!kept)
		remove_watch(view, watch);
}

void watch_drop(struct view *view, struct node *directory)
{
	struct watch *watch = directory->watch > 0 ? find_watch(view, directory->watch) : NULL;

	if (watch)
		remove_users(view, watch, directory);
	directory->watch = 0;
	directory->watches_content = false;
	directory->own_events = 0;
}

static void watch_one(struct view *view, struct node *directory, bool content)
{
	_cleanup_close_ int fd = locate_directory(view, directory);
	struct host_stat stat;
	struct watch *watch;

	/* One that is missing is tried again next time. */
	if (fd < 0 || host_stat(fd, "", &stat) < 0)
		return;
	watch = add_watch(view, fd, content);
	/* Another directory has taken its place, and the event that says so is still to be read. */
	if (directory->watch > 0 && (!watch || watch->descriptor != directory->watch)) {
		watch_drop(view, directory);
		suspect_node(view, directory, SUSPECT_SUBTREE);
	}
	if (watch && watch->descriptor != directory->watch)
		add_user(watch, (struct user){.node = directory});
	if (directory->inode && !node_has_identity(directory, &stat))
		suspect_node(view, directory, SUSPECT_SUBTREE);
	node_set_identity(directory, &stat);
	directory->watch = watch ? watch->descriptor : -1;
	view->watches->incomplete = view->watches->incomplete || !watch;
	directory->watches_content = watch && (content || directory->watches_content);
}

bool watch_directory(struct view *view, struct node *directory, bool content)
{
	if (view->shared->inotify_fd < 0)
		return false;
	/* From the top down, so that each directory's parent is watched before it is opened. */
	while (!directory->watch) {
		struct node *top = directory;

		for (struct node *parent; (parent = node_parent(&view->nodes, top)) && !parent->watch;)
			top = parent;
		watch_one(view, top, content && top == directory);
		if (!top->watch)
			return false;
	}
	if (directory->watch > 0 && content && !directory->watches_content)
		watch_one(view, directory, true);
	return directory->watch > 0 && (directory->watches_content || !content);
}

void watch_expect(struct node *directory, unsigned count)
{
	if (directory->watch > 0)
		directory->own_events += count;
}

int64_t watch_due(const struct view *view)
{
	return view->watches->drained_at - view->watches->changed_at < EVENT_BATCH
		       ? view->watches->drained_at + EVENT_BATCH
		       : 0;
}

static int open_position(const struct view *view, const struct position *directory)
{
	_cleanup_free_ char *path = view->shared->inotify_fd < 0 ? NULL : position_path(directory);

	return path ? host_open(view->host.root_fd, path + 1, O_PATH | O_DIRECTORY) : -1;
}

struct making {
	struct view *view;
	int64_t version;
};

static bool watch_for_rules(void *data, struct position *directory)
{
	const struct making *making = data;
	_cleanup_close_ int fd = open_position(making->view, directory);
	struct watch *watch = fd < 0 ? NULL : add_watch(making->view, fd, false);

	if (watch)
		add_user(watch, (struct user){.position = directory, .rules_version = making->version});
	return watch;
}

static void list_watch(const void *entry, VISIT visit, void *descriptors)
{
	if (visit == postorder || visit == leaf)
		queue_push(descriptors, (uint64_t)(*(struct watch *const *)entry)->descriptor);
}

/* The manifest and the list of digests may also be written in place. Returns whether that went unwatched so far. */
static bool watch_content(struct view *view, const struct position *file)
{
	_cleanup_close_ int fd =
		position_children_watched(position_parent(file)) ? open_position(view, position_parent(file)) : -1;
	struct watch *watch = fd < 0 ? NULL : add_watch(view, fd, true);

	if (!watch || watch->content)
		return false;
	watch->content = true;
	return true;
}

static void watch_live_files(struct view *view, const struct rules *rules)
{
	const struct position *files[] = {rules->manifest_position, rules->digests_position};
	bool is_new = false;

	for (size_t i = 0; i < COUNT_OF(files) && files[i]; i++) {
		is_new = watch_content(view, files[i]) || is_new;
		if (is_new && rules_stale_at(rules, files[i]))
			view->watches->rules_dirty = true;
	}
}

struct rules *watch_new_rules(struct view *view, const struct spec *spec)
{
	struct queue descriptors = {0};
	struct making making = {view, clock_now()};
	struct rules *rules;

	view->watches->next_version = view->watches->rules_checked = making.version;
	view->watches->rules_dirty = false;
	rules = rules_new(spec, watch_for_rules, &making);
	watch_live_files(view, rules);
	if (view->watches->next_version == making.version)
		view->watches->rules_version = making.version;
	else
		rules_free(TAKE(rules));
	twalk_r(view->watches->index, list_watch, &descriptors);
	while (queue_length(&descriptors))
		remove_users(view, find_watch(view, (int)queue_pop(&descriptors)), NULL);
	queue_clear(&descriptors);
	return rules;
}

static void notify_rules(struct view *view, const struct user *user, const struct inotify_event *event)
{
	const struct position *child = event->len ? position_find(user->position, event->name) : NULL;

	if (view->watches->rules_dirty || (!child && !(event->mask & IN_IGNORED)))
		return;
	if (!child || user->rules_version != view->watches->rules_version ||
	    (rules_live_file_at(view->rules, child) && !(event->mask & IN_CLOSE_WRITE)))
		view->watches->rules_dirty = true;
	else if (event->mask & NAME_EVENTS || rules_live_file_at(view->rules, child))
		view->watches->rules_dirty = position_children_probed(child) || rules_stale_at(view->rules, child);
}

/* inotify says that the file has been written to, or that its attributes have changed. */
static void notify_file(struct view *view, struct node *node, bool attributes_only)
{
	if (descriptor_find(view, node, DESCRIPTOR_HANDLE) >= 0)
		watch_note_write(view);
	if (node->never_cached)
		return;
	/* Most such events are the session's own doing, and the kernel has had the attributes since. */
	if (node_caches_only_attributes(view, node))
		suspect_node(view, node, SUSPECT_ITSELF);
	else
		invalidate_content(view, node, attributes_only);
}

static void notify_node(struct view *view, struct node *directory, const struct inotify_event *event)
{
	struct node *child = event->len ? node_find(&view->nodes, directory, event->name) : NULL;

	if (event->mask & IN_IGNORED) {
		directory->watch = 0;
		watch_drop(view, directory);
		suspect_node(view, directory, SUSPECT_SUBTREE);
	} else if (!(event->mask & NAME_EVENTS)) {
		if (child || !event->len)
			notify_file(view, child ? child : directory, event->mask & IN_ATTRIB);
	} else {
		/* If this is the host's event and not the session's, the session's comes next and stands in for it. */
		if (directory->own_events)
			directory->own_events--;
		else
			invalidate_listing(view, directory);
		if (child)
			suspect_node(view, child, event->mask & IN_MOVE ? SUSPECT_SUBTREE : SUSPECT_ITSELF);
	}
}

static void handle_event(struct view *view, const struct inotify_event *event)
{
	struct watch *watch = find_watch(view, event->wd);

	if (event->mask & IN_Q_OVERFLOW) {
		suspect_all(view, SUSPECT_EVENTS_LOST);
		view->watches->rules_dirty = true;
	} else if (!watch && !(event->mask & IN_IGNORED)) {
		/* The watch was a dead worker's. */
		inotify_rm_watch(view->shared->inotify_fd, event->wd);
	}
	for (size_t i = 0; watch && i < watch->user_count; i++) {
		if (watch->users[i].node)
			notify_node(view, watch->users[i].node, event);
		else
			notify_rules(view, &watch->users[i], event);
	}
	if (watch && (event->mask & IN_IGNORED))
		remove_watch(view, watch);
}

void watch_drain(struct view *view)
{
	/* Events must be handled in order. What they make it look at is local, and has just been changed. */
	WITH_PATIENCE(PATIENCE_ENDLESS);
	_Alignas(struct inotify_event) char events[8192];
	int waiting = 0;

	/* Only what has arrived by now: a busy host must not keep this thread from its requests. */
	if (view->shared->inotify_fd < 0 || ioctl(view->shared->inotify_fd, FIONREAD, &waiting) < 0 || !waiting)
		return;
	view->watches->drained_at = clock_now();
	for (ssize_t got; waiting > 0 && (got = read(view->shared->inotify_fd, events, sizeof(events))) > 0;
	     waiting -= (int)got) {
		for (const char *at = events; at < events + got;) {
			const struct inotify_event *event = (const void *)at;

			handle_event(view, event);
			at += sizeof(*event) + event->len;
		}
	}
}
