#include "diagnose/path-walk.h"

#include <limits.h>

#include "access/permit.h"
#include "access/verify.h"
#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "projection/projection.h"
#include "rules/resolve.h"

struct walker {
	const struct path_context *context;
	bool write;
	char *text, *rest;    /* the path with the links so far spliced in, and what is left of it */
	bool wants_directory; /* it ends in a slash */
	struct walk *walk;
};

/* Records `error` and `reason`, and returns true, unless `error` is 0. */
static bool fail(struct walk *walk, int error, enum reason reason)
{
	if (error) {
		walk->error = error;
		walk->reason = reason;
	}
	return error;
}

/* Takes over `path`. */
static void move_to(struct walker *walker, char *path)
{
	free(walker->walk->stop);
	walker->walk->stop = path;
	path_state_get(walker->context, path, &walker->walk->state);
}

static bool at_end(const struct walker *walker)
{
	return !walker->rest || !walker->rest[strspn(walker->rest, "/")];
}

/* Takes over `text`. */
static void set_remaining_path(struct walker *walker, char *text)
{
	free(walker->text);
	walker->text = walker->rest = text;
	walker->wants_directory = walker->wants_directory || text[strlen(text) - 1] == '/';
}

static void follow_link(struct walker *walker)
{
	struct walk *walk = walker->walk;
	const struct decision *decision = &walk->state.decision;
	bool granted =
		walk->state.mount_kind == ON_BIND || (decision_may_read(decision) && !walk->state.entry.synthetic);
	char *target;

	if (fail(walk, walk->link_count == LINK_LIMIT ? -ELOOP : 0, REASON_MISSING))
		return;
	target = path_state_link_target(&walk->state, walk->stop);
	if (!target) {
		fail(walk, -ENOENT, REASON_MISSING);
		return;
	}
	if (walk->state.mount_kind == ON_VIEW && !verify_link(walker->context->rules->tree, decision, target)) {
		fail(walk, -EACCES, REASON_DIGEST_MISMATCH);
		free(target);
		return;
	}
	walk->links = array_grow(walk->links, walk->link_count, sizeof(*walk->links));
	walk->links[walk->link_count++] =
		(struct walk_link){xstrdup(walk->stop), target, granted ? decision->rule : NULL};
	set_remaining_path(walker, at_end(walker) ? xstrdup(target) : xasprintf("%s/%s", target, walker->rest));
	move_to(walker, *target == '/' ? xstrdup("/") : path_parent(walk->stop));
}

/* The server answers the lookup of a shared store only once it has a projection. */
static void project_store(struct walker *walker)
{
	const struct spec *spec = &walker->context->rules->spec;
	struct projected projected;

	projection_build(walker->walk->stop, json_object_get(spec->policy, "session_db"), spec->session, -1,
			 &projected);
	walker->walk->store_fault = TAKE(projected.cause);
	projected_clear(&projected);
	fail(walker->walk, projected.error,
	     projected.error == -EACCES   ? REASON_HOST_PERMISSIONS
	     : projected.error == -ENOENT ? REASON_MISSING
					  : REASON_GRANTED);
}

static enum reason why_not_writable(const struct path_state *state)
{
	return state->mount_kind == ON_VIEW ? decision_reason(&state->decision) : REASON_READ_ONLY;
}

/* `holder` is the file itself, or the directory of one that is to be made. */
static void check_write(struct walker *walker, const struct path_state *holder, const char *holder_path, int mask)
{
	struct walk *walk = walker->walk;
	const struct path_state *state = &walk->state;
	int verdict = state->mount_kind == ON_VIEW ? decide_write(&state->decision) : 0;

	if (fail(walk, holder->mounted_writable ? 0 : -EROFS, why_not_writable(state)) ||
	    fail(walk, path_state_check_modes(walker->context, holder, mask),
		 verdict ? why_not_writable(state) : REASON_HOST_PERMISSIONS) ||
	    fail(walk, verdict, why_not_writable(state)))
		return;
	fail(walk, path_state_check_host(holder, holder_path, mask), REASON_HOST_PERMISSIONS);
}

static void check_read(struct walker *walker, int mask)
{
	struct walk *walk = walker->walk;

	if (!fail(walk, path_state_check_modes(walker->context, &walk->state, mask), REASON_HOST_PERMISSIONS))
		fail(walk, path_state_check_host(&walk->state, walk->stop, mask), REASON_HOST_PERMISSIONS);
}

static bool is_mount_point_only(const struct path_state *state)
{
	return state->mount_kind == ON_VIEW && (state->entry.synthetic == SYNTHETIC_MOUNT_POINT ||
						(S_ISDIR(state->type) && !decision_is_listable(&state->decision)));
}

static void open_existing(struct walker *walker)
{
	struct walk *walk = walker->walk;
	const struct path_state *state = &walk->state;

	if (walker->wants_directory && !S_ISDIR(state->type))
		fail(walk, -ENOTDIR, REASON_MISSING);
	else if (walker->write && S_ISDIR(state->type))
		fail(walk, -EISDIR,
		     state->mount_kind != ON_VIEW && state->mounted_writable ? REASON_GRANTED
									     : why_not_writable(state));
	else if ((S_ISCHR(state->type) || S_ISBLK(state->type)) && state->mount_kind != ON_PROC_OR_DEV)
		fail(walk, -EACCES, REASON_RESERVED);
	else if (S_ISFIFO(state->type) || S_ISSOCK(state->type))
		/* The kernel opens these without asking the server, on a read-only mount too. */
		fail(walk, path_state_check_modes(walker->context, state, walker->write ? W_OK : R_OK),
		     REASON_HOST_PERMISSIONS);
	else if (walker->write)
		check_write(walker, state, walk->stop, W_OK);
	else if (is_mount_point_only(state))
		fail(walk, -EACCES, decision_reason(&state->decision));
	else
		check_read(walker, R_OK);
	if (!walk->error && S_ISSOCK(state->type))
		fail(walk, -ENXIO, REASON_GRANTED);
}

/* Returns whether the walk goes on. */
static bool walk_component(struct walker *walker, const char *name)
{
	struct walk *walk = walker->walk;
	const struct path_state directory = walk->state;
	_cleanup_free_ char *directory_path = xstrdup(walk->stop);
	bool creates = walker->write && at_end(walker);

	if (fail(walk, S_ISDIR(directory.type) ? 0 : -ENOTDIR, REASON_MISSING) ||
	    fail(walk, path_state_check_modes(walker->context, &directory, X_OK), REASON_HOST_PERMISSIONS)) {
		walk->resolved = path_join(walk->stop, name);
		return false;
	}
	if (text_equal(name, ".."))
		move_to(walker, path_parent(walk->stop));
	if (text_equal(name, "..") || text_equal(name, "."))
		return true;
	move_to(walker, path_join(walk->stop, name));
	if (fail(walk, creates && walker->wants_directory ? -EISDIR : 0, why_not_writable(&walk->state)))
		return false;
	if (creates && walk->state.entry.error == -ENOENT) {
		check_write(walker, &directory, directory_path, W_OK | X_OK);
		return false;
	}
	if (fail(walk, walk->state.entry.error, walk->state.entry.reason))
		return false;
	if (walk->state.entry.synthetic == SYNTHETIC_PROJECTION)
		project_store(walker);
	else if (S_ISLNK(walk->state.type))
		follow_link(walker);
	return !walk->error;
}

static void add_remainder(struct walker *walker)
{
	struct walk *walk = walker->walk;

	if (!walk->resolved)
		walk->resolved = xstrdup(walk->stop);
	for (const char *name; (name = path_next(&walker->rest));) {
		_cleanup_free_ char *so_far = walk->resolved;

		walk->resolved = text_equal(name, ".") ? xstrdup(so_far) : path_join(so_far, name);
	}
}

void walk_open(const struct path_context *context, const char *path, bool write, struct walk *ret)
{
	struct walker walker = {context, write, .walk = ret};
	const char *name = "";

	*ret = (struct walk){0};
	set_remaining_path(&walker, xstrdup(path));
	move_to(&walker, xstrdup("/"));
	if (!fail(ret, strlen(path) < PATH_MAX ? 0 : -ENAMETOOLONG, REASON_MISSING))
		while ((name = path_next(&walker.rest)) && walk_component(&walker, name))
			;
	if (!name)
		open_existing(&walker);
	add_remainder(&walker);
	free(walker.text);
}

const struct walk_link *walk_granted_link(const struct walk *walk)
{
	for (size_t i = walk->link_count; i; i--)
		if (walk->links[i - 1].grant)
			return &walk->links[i - 1];
	return NULL;
}

void walk_clear(struct walk *walk)
{
	for (size_t i = 0; i < walk->link_count; i++) {
		free(walk->links[i].path);
		free(walk->links[i].target);
	}
	free(walk->links);
	free(walk->stop);
	free(walk->resolved);
	free(walk->store_fault);
	*walk = (struct walk){0};
}
