#include "ops/snapshots.h"

#include <fcntl.h>
#include <malloc.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "cache/attributes.h"
#include "cache/lifetime.h"
#include "cache/notices.h"
#include "cache/watch.h"
#include "channel/channel.h"
#include "channel/jobs.h"
#include "nodes/descriptors.h"
#include "nodes/locate.h"
#include "nodes/refusals.h"
#include "projection/projection.h"

/* A snapshot that has outlived this many workers is taken to be what kills them, and is tried only now and then. */
#define UNFINISHED_LIMIT 5
#define GIVE_UP_FOR (5 * SECOND)
#define REUSE_LIMIT SECOND
#define WAITER_LIMIT 64

/* Of all snapshots only the projection's is kept between lookups, because it is slow to make. */
struct snapshots {
	int fd, error; /* the current one, or the negative errno of a lookup */
	char *cause;
	json_t *report;
	uint64_t version, source; /* of the snapshot, and of the store that it was made from */
	int64_t started;          /* when its making began */
	bool building, obsolete;  /* obsolete: it was made under another policy */
	bool checking;            /* a task is reading the store's version */
	int64_t finished, reusable_until, synced;
	pid_t waiters[WAITER_LIMIT]; /* the threads whose lookups waited for it */
	size_t waiter_count;
};

struct build {
	struct job job;
	struct view *view;
	json_t *settings;
	char *path, *session;
	int64_t started;
	int previous_fd;
	struct projected result;
};

void snapshots_attach(struct view *view)
{
	view->snapshots = xcalloc(1, sizeof(*view->snapshots));
	view->snapshots->fd = -1;
}

void snapshots_detach(struct view *view)
{
	close_fd(&view->snapshots->fd);
	free(view->snapshots->cause);
	json_decref(view->snapshots->report);
	free(TAKE(view->snapshots));
}

int snapshot_projection_error(const struct view *view, const char **ret_cause)
{
	*ret_cause = view->snapshots->cause;
	return view->snapshots->error;
}

json_t *snapshot_projection_left_out(const struct view *view)
{
	json_t *left_out = json_object_get(view->snapshots->report, "left_out");

	return left_out && !view->snapshots->error && !view->snapshots->obsolete ? json_incref(left_out) : json_array();
}

void snapshot_sync_projection(struct view *view)
{
	view->snapshots->synced = clock_now();
}

static void run_build(struct job *job)
{
	struct build *build = (struct build *)job;

	projection_build(build->path, build->settings, build->session, build->previous_fd, &build->result);
	/* Otherwise glibc keeps what the build has freed, up to the size of the store. */
	malloc_trim(0);
}

static void finish_build(struct job *job)
{
	struct build *build = (struct build *)job;
	struct snapshots *projection = build->view->snapshots;
	int64_t now = clock_now(), took = now - build->started;

	projection->building = false;
	build->view->shared->unfinished_builds = 0;
	if (!build->result.unchanged) {
		close_fd(&projection->fd);
		projection->fd = build->result.fd;
		projection->version = (uint64_t)build->started;
	}
	free(projection->cause);
	projection->cause = build->result.cause;
	projection->error = build->result.error;
	projection->source = projection->obsolete ? 0 : build->result.source;
	projection->started = projection->obsolete ? 0 : build->started;
	json_decref(projection->report);
	projection->report = build->result.report;
	projection->finished = now;
	projection->reusable_until = build->result.outrun ? now + (took < REUSE_LIMIT ? took : REUSE_LIMIT) : 0;
	projection->waiter_count = 0;
	channel_wake(build->view);
	json_decref(build->settings);
	free(build->path);
	free(build->session);
	free(build);
}

/* Otherwise the lookup that waits would start it again in each new worker, for good or until the view is dead. */
static void give_up(struct view *view)
{
	struct snapshots *projection = view->snapshots;

	view->shared->unfinished_builds = UNFINISHED_LIMIT - 1;
	free(projection->cause);
	projection->cause = xstrdup("reading it keeps ending the view's worker; it may need too much memory");
	projection->error = -EIO;
	projection->started = clock_now() + GIVE_UP_FOR;
}

static bool has_shared_store(const struct view *view)
{
	return view->rules->db_position && !policy_has_db_mode(view->rules->spec.policy, "private");
}

/* Closing any descriptor of the store drops SQLite's locks on it, so only one build or check may have it open. */
static bool store_is_in_use(const struct snapshots *projection)
{
	return projection->building || projection->checking;
}

static bool store_is_unchanged(struct view *view)
{
	struct snapshots *projection = view->snapshots;
	_cleanup_free_ char *path = NULL;
	uint64_t version;

	if (!projection->source || store_is_in_use(projection))
		return false;
	path = position_path(view->rules->db_position);
	projection->checking = true;
	version = projection_store_version(path);
	projection->checking = false;
	if (task_self.waits)
		channel_wake(view);
	return version && version == projection->source;
}

/* Whether the projection is up to date as of `moment`. If not, channel_wake() is called when it may be. */
static bool projection_ready(struct view *view, int64_t moment)
{
	struct snapshots *projection = view->snapshots;
	struct build *build;

	if (!has_shared_store(view) || projection->started > moment || store_is_unchanged(view))
		return true;
	/* Again, since the policy can change during the check. */
	if (!has_shared_store(view))
		return true;
	if (store_is_in_use(projection))
		return false;
	if (view->shared->unfinished_builds >= UNFINISHED_LIMIT) {
		give_up(view);
		return true;
	}
	build = xcalloc(1, sizeof(*build));
	*build = (struct build){{run_build, finish_build},
				view,
				json_deep_copy(json_object_get(view->rules->spec.policy, "session_db")),
				position_path(view->rules->db_position),
				xstrdup(view->rules->spec.session),
				clock_now(),
				projection->fd};
	projection->building = true;
	projection->obsolete = false;
	view->shared->unfinished_builds++;
	jobs_submit(view->jobs, &build->job);
	return false;
}

bool snapshot_projection_settled(struct view *view, int64_t moment)
{
	return view->snapshots->checking || projection_ready(view, moment);
}

/*
 * SQLite looks its file up many times for one connection. If commits come faster than builds, each lookup would wait
 * for a build of its own, and still get one that is behind. So a thread that has waited for such a build may use it for
 * as long again as it took. Any other thread, and any after a sync, sees every commit made before its lookup.
 */
static bool projection_ready_for(struct view *view, pid_t thread)
{
	struct snapshots *projection = view->snapshots;
	int64_t arrival = channel_arrival(view);

	if (thread && arrival < projection->reusable_until && projection->started > projection->synced)
		for (size_t i = 0; i < projection->waiter_count; i++)
			if (projection->waiters[i] == thread)
				return true;
	if (!projection_ready(view, arrival))
		return false;
	if (arrival < projection->finished && projection->waiter_count < WAITER_LIMIT)
		projection->waiters[projection->waiter_count++] = thread;
	return true;
}

void snapshot_reset_projection(struct view *view)
{
	view->snapshots->source = 0;
	view->snapshots->started = 0;
	view->snapshots->obsolete = true;
	view->shared->unfinished_builds = 0;
	node_foreach (node, &view->nodes) {
		if (node->synthetic == SYNTHETIC_PROJECTION) {
			descriptors_close_all(view, node);
			notice_post(view, node, NOTICE_CONTENT);
		}
	}
}

static int render(struct view *view, enum synthetic_kind synthetic)
{
	const struct rules *rules = view->rules;
	_cleanup_buffer_ struct buffer text = {0};
	_cleanup_json_ json_t *value = NULL;
	json_t *line;
	size_t i;

	if (synthetic == SYNTHETIC_PROJECTION)
		return negative_errno(fcntl(view->snapshots->fd, F_DUPFD_CLOEXEC, 0));
	if (synthetic == SYNTHETIC_SESSION_JSON) {
		value = json_pack("{s:s, s:I, s:s, s:o, s:o, s:o}", "session", rules->spec.session, "generation",
				  json_get_integer(rules->spec.json, "generation"), "policy_digest", rules->spec.digest,
				  "manifest", rules_manifest_to_json(rules), "skills", rules_skills_to_json(rules),
				  "grants", rules_grants_to_json(rules));
		json_print(&text, value, JSON_INDENT(2));
		buffer_add_char(&text, '\n');
	} else {
		value = refusals_to_json(view->shared, 0);
		json_array_foreach (value, i, line) {
			if (text_equal(json_get_string(line, "op"), REFUSAL_OP_PROGRAM))
				continue;
			json_print(&text, line, JSON_COMPACT | JSON_ENSURE_ASCII);
			buffer_add_char(&text, '\n');
		}
	}
	return file_from_memory("isoview-snapshot", text.data, text.length);
}

/* 0 for content that can never be known to be the same again. */
static uint64_t version_of(const struct view *view, const struct view_entry *entry)
{
	if (entry->synthetic == SYNTHETIC_PROJECTION)
		return view->snapshots->version;
	if (entry->synthetic == SYNTHETIC_SESSION_JSON)
		return (uint64_t)watch_rules_version(view);
	if (entry->synthetic == SYNTHETIC_DENIALS)
		return view->shared->log_total - view->shared->log_dropped + 1;
	return host_stat_is_racy(&entry->stat) ? 0 : host_stat_hash(&entry->stat);
}

/* Opened at the lookup, so that a rename on the host a moment later cannot take the file from its reader. */
static int open_manifest(struct view *view, struct node *parent, const char *name, const struct view_entry *entry)
{
	if (!S_ISREG(entry->stat.st.st_mode))
		return -EACCES;
	return host_open(view->host.root_fd, locate_path(view, parent, name) + 1, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

static int publish(struct view *view, struct node *parent, const char *name, const struct decision *decision,
		   struct view_entry *entry, struct fuse_entry_param *ret)
{
	/* Two lookups would give one node two versions. */
	WITH_PATIENCE(entry->synthetic ? PATIENCE_ENDLESS : PATIENCE_SHORT);
	struct node *node = node_find(&view->nodes, parent, name);
	_cleanup_close_ int fd = -1;
	int held = node && node->synthetic == entry->synthetic ? descriptor_any(view, node) : -1, r;

	if (held < 0 || !node->content_version || node->content_version != version_of(view, entry)) {
		held = fd =
			entry->synthetic ? render(view, entry->synthetic) : open_manifest(view, parent, name, entry);
		if (fd < 0 && (entry->synthetic || fd != -EACCES))
			return fd;
		if (node && !S_ISDIR(node->type))
			node_retire(view, node);
	}
	r = held < 0 ? 0 : host_stat(held, "", &entry->stat);
	if (r < 0)
		return r;
	node = attributes_publish(view, parent, name, decision, entry, ret);
	if (!node)
		return -ENFILE;
	node->content_version = version_of(view, entry);
	descriptor_add(view, node, take_fd(&fd),
		       &(struct descriptor){.snapshot_size = (uint64_t)entry->stat.st.st_size,
					    .serial = channel_serial(view),
					    .kind = entry->synthetic ? DESCRIPTOR_SNAPSHOT : DESCRIPTOR_CACHE});
	return 0;
}

int snapshot_publish(struct view *view, struct node *parent, const char *name, const struct decision *decision,
		     pid_t thread, struct view_entry *entry, struct fuse_entry_param *ret)
{
	if (entry->synthetic == SYNTHETIC_PROJECTION) {
		bool ready = projection_ready_for(view, thread);

		/* `decision` is out of date, and the request will be served again. */
		if (task_is_cancelled())
			return -EIO;
		if (!ready)
			return channel_park(view, false) ? -EINPROGRESS : -EAGAIN;
		if (view->snapshots->error)
			return view->snapshots->error;
	}
	return publish(view, parent, name, decision, entry, ret);
}
