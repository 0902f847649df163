#include "wrap/plan.h"

#include "access/native.h"
#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"

struct planner {
	const struct mounts *mounts;
	const struct machine *machine;
	const struct rules *policy;
	bool native_base;
	struct plan *plan;
	struct error *err;
};

bool mount_is_grant(const struct mount *mount)
{
	return mount->kind == MOUNT_BIND && (mount->type == FILE_DIRECTORY || mount->type == FILE_REGULAR);
}

char *planned_view_path(const struct planned *item)
{
	return item->bind ? mount_host_path(item->bind->mount, item->mount->path) : xstrdup(item->mount->path);
}

static const struct rule *find_carve_out(const struct planner *planner, const char *path)
{
	struct decision decision;

	if (!path || path_is_kernels(path))
		return NULL;
	decide_path(planner->policy->tree, path, &decision);
	return rule_is_carve_out(decision.rule) ? decision.rule : NULL;
}

static const struct rule *find_lost(const struct planner *planner, const char *path, struct bound_path bound)
{
	struct decision decision;

	decide_path(planner->policy->tree, path, &decision);
	return decision_find_lost(planner->policy->tree, &decision, bound);
}

static bool holds_own_directory(const struct planner *planner, const char *path)
{
	return path_covers(path, planner->policy->spec.state_dir) ||
	       path_covers(path, planner->policy->spec.runtime_dir);
}

/* `hidden` is the host's path that it covers. */
static bool is_mask(const struct planner *planner, const struct mount *mount, const char *hidden)
{
	if (text_equal(mount->source, "/dev/null"))
		return true;
	if (!mount->read_only)
		return false;
	if (mount->kind == MOUNT_BIND)
		return !text_equal(mount->source, hidden) && planner->machine->is_empty(mount->source);
	return mount->kind == MOUNT_TMPFS ||
	       (mount->argument->option->kind == OPTION_DATA && planner->machine->fd_is_empty(mount->argument->fd));
}

/* A grant that is deeper than a carve-out would reopen it, so what the policy refuses becomes a mask, or is left out.
 */
static void narrow(const struct planner *planner, struct planned *item)
{
	struct mount *mount = item->mount;
	const struct rule *at_path = find_carve_out(planner, mount->path);
	const struct rule *rule = at_path ? at_path : find_carve_out(planner, mount->source);
	bool in_root_view = !item->bind || mount_is_at_itself(item->bind->mount);

	if (!rule)
		return;
	if (!mount_covers_anything(mount)) {
		item->provider = BY_NOTHING;
		return;
	}
	mount->kind = MOUNT_MASK;
	item->mask_key = rule_is(rule, RULE_ABSENT) ? "absent" : "deny";
	/* An exception would leave its path to the bind above, whose files this mount was to cover. */
	if (at_path && in_root_view && (mount->is_implied || !rule_has_exceptions(rule)))
		item->mask_key = NULL;
}

/* One view does not know what a native mount or another view can write, so it would go on trusting the list. */
static int check_digests(const struct planner *planner, const struct argument *argument, const char *source,
			 bool is_filtered)
{
	const struct position *position = planner->policy->digests_position;
	_cleanup_free_ char *list = position ? position_path(position) : NULL;
	struct decision decision;

	if (!list || !path_covers(source, list))
		return 0;
	decide_position(planner->policy->tree, position, &decision);
	if (is_filtered && !text_equal(source, list) &&
	    (rule_is_carve_out(decision.rule) || (decision.exact && rule_is(decision.rule, RULE_READ))))
		return 0;
	argument_refuse(argument, planner->err, "the sandbox could write the list of digests %s", list);
	return error_hint(planner->err, "keep the list outside that mount, or name it in the policy's \"read\"");
}

/* Fails for a mount that shows the host's files, cannot come from a view, and holds something that the policy refuses.
 */
static int check_unfiltered(const struct planner *planner, const struct argument *argument, const char *source)
{
	struct bound_path bound = {.only_carve_outs = true, .skips_anywhere = path_is_kernels(source)};
	const struct rule *rule = find_carve_out(planner, source);
	_cleanup_free_ char *description = rule_describe(rule ? rule : find_lost(planner, source, bound));

	if (description)
		return argument_refuse(argument, planner->err, "a view cannot serve %s there, so \"%s\" would not hold",
				       source, description);
	if (argument->option->kind == OPTION_OVERLAY && holds_own_directory(planner, source))
		return argument_refuse(argument, planner->err, "%s holds isoview's own directories", source);
	return check_digests(planner, argument, source, false);
}

static int check_overlay(const struct planner *planner, const struct argument *overlay)
{
	for (size_t i = 0; i < overlay->layers.count + overlay->option->value_count - 1; i++) {
		const char *layer = i < overlay->layers.count ? overlay->layers.items[i]
							      : overlay->values[i - overlay->layers.count];
		_cleanup_free_ char *source = NULL;
		int r = planner->machine->resolve(layer, &source);

		if (r < 0)
			return error_set_errno(planner->err, ERR_PATH_MISSING, r,
					       "cannot find the overlay's directory %s", layer);
		if (check_unfiltered(planner, overlay, source) < 0)
			return -1;
	}
	return 0;
}

static bool needs_filter(const struct planner *planner, const struct mount *bind)
{
	struct bound_path bound = {!bind->read_only, planner->native_base && path_covers("/usr", bind->source),
				   .is_file = bind->type != FILE_DIRECTORY};

	/* Those can be covered instead, unless the session could move them away with the directory above. */
	if (holds_own_directory(planner, bind->source) &&
	    !(mount_is_at_itself(bind) && (bind->read_only || bind->is_implied)))
		return true;
	return find_lost(planner, bind->source, bound);
}

static struct planned *writable_item(const struct planner *planner, const struct planned *item)
{
	return planner->plan->items + (item - planner->plan->items);
}

/* Finds the masks, and the binds that need filtering. */
static int classify(const struct planner *planner, struct planned *item)
{
	struct mount *mount = item->mount;
	_cleanup_free_ char *hidden = item->bind ? planned_view_path(item) : NULL;

	narrow(planner, item);
	if (hidden && mount->kind != MOUNT_MASK && mount_covers_anything(mount) && is_mask(planner, mount, hidden)) {
		mount->kind = MOUNT_MASK;
		item->mask_key = planner->machine->look(hidden, NULL) == FILE_MISSING ? "absent" : "deny";
	}
	if (mount_is_grant(mount))
		item->is_filtered = needs_filter(planner, mount);
	if (mount_is_grant(mount) && !mount->read_only && !mount->is_implied &&
	    check_digests(planner, mount->argument, mount->source, item->is_filtered) < 0)
		return -1;
	/* Only the view can refuse a name, or let a single file follow the host's renames. */
	if (hidden && (item->mask_key ||
		       (mount_is_at_itself(mount) && mount->type == FILE_REGULAR &&
			mount_is_at_itself(item->bind->mount) && mount->read_only != item->bind->mount->read_only)))
		writable_item(planner, item->bind)->is_filtered = true;
	if (mount->kind != MOUNT_OTHER)
		return 0;
	if (mount->argument->option->kind == OPTION_OVERLAY)
		return check_overlay(planner, mount->argument);
	return mount->source ? check_unfiltered(planner, mount->argument, mount->source) : 0;
}

static bool has_beneath(const struct planner *planner, const char *path, bool only_for_view)
{
	for (size_t i = 0; i < planner->mounts->count; i++) {
		const struct mount *mount = &planner->mounts->items[i];

		if (path_covers(path, mount->path) && !text_equal(path, mount->path) &&
		    (!only_for_view || mount->kind == MOUNT_MASK ||
		     (mount_is_at_itself(mount) && mount_is_grant(mount))))
			return true;
	}
	return false;
}

/* Of the names in a tmpfs, sandbox/layout.c mounts those from the view that lead to a grant. */
static void locate_in_tmpfs(const struct planner *planner, struct planned *item)
{
	const char *path = item->mount->path;
	size_t length = strlen(item->parent->mount->path);
	_cleanup_free_ char *top =
		xstrndup(path, path[length] ? (size_t)(strchrnul(path + length + 1, '/') - path) : length);
	struct decision decision;

	if (!path[length] || !item->parent->is_known_to_root)
		return;
	if (text_equal(top, path) && item->mount->kind != MADE_DIRECTORY && item->mount->kind != MADE_MODE) {
		item->is_known_to_root = mount_covers_anything(item->mount);
		return;
	}
	decide_path(planner->policy->tree, top, &decision);
	if (position_leads_to_grant(decision.position) || has_beneath(planner, top, true)) {
		item->parent_view = 0;
		item->in_made_up_directory = item->is_known_to_root = true;
	}
}

/* Finds what serves the directory that the item is in. */
static void locate(const struct planner *planner, struct planned *item)
{
	const struct planned *parent = item->parent;

	if (!parent) {
		item->is_known_to_root = true;
	} else if (parent->mount->kind == MOUNT_TMPFS && parent->parent) {
		locate_in_tmpfs(planner, item);
	} else {
		item->parent_view = parent->view;
		item->in_made_up_directory = parent->view != NO_VIEW && parent->mount->kind != MOUNT_BIND;
		item->is_known_to_root =
			parent->is_known_to_root &&
			(mount_covers_anything(item->mount) || (item->in_made_up_directory && parent->view == 0));
	}
}

static bool root_is_view(const struct planner *planner)
{
	return planner->plan->items[0].view == 0;
}

static void provide_grant(const struct planner *planner, struct planned *item)
{
	const struct mount *mount = item->mount, *above = item->parent ? item->parent->mount : NULL;
	bool is_file = mount->type == FILE_REGULAR;
	bool in_view =
		!above || item->parent_view == 0 || (above->kind == MOUNT_TMPFS && (!is_file || root_is_view(planner)));

	if (!mount_is_at_itself(mount)) {
		item->view = item->is_filtered ? planner->plan->view_count++ : NO_VIEW;
		item->provider = item->is_filtered ? BY_VIEW_MOUNT : BY_BUBBLEWRAP;
	} else if (item->is_filtered || !above || (is_file && in_view)) {
		item->view = 0;
		item->provider = in_view ? BY_VIEW : BY_VIEW_MOUNT;
	} else if (is_file && mount_is_at_itself(above)) {
		/* The directory gives the same access, and follows renames. */
		item->provider = BY_NOTHING;
	}
}

static int provide_mask(const struct planner *planner, struct planned *item)
{
	const struct mount *mount = item->mount;
	bool in_tmpfs = item->parent && item->parent->mount->kind == MOUNT_TMPFS;

	item->view = item->parent_view > 0 ? item->parent_view : 0;
	if (item->parent_view != NO_VIEW || !item->parent)
		item->provider = BY_VIEW;
	else if (mount->type == FILE_DIRECTORY)
		item->provider = BY_VIEW_MOUNT;
	else if (in_tmpfs)
		item->provider = BY_NOTHING;
	else
		return argument_refuse(mount->argument, planner->err,
				       "the policy refuses that file, and a view cannot serve its directory");
	return 0;
}

/* A directory that the view makes up is its owner's to use, whatever mode was asked for. */
static int check_mode(const struct planner *planner, const struct argument *argument, const char *mode)
{
	if (!mode || (strtoul(mode, NULL, 8) & 0700) == 0700)
		return 0;
	return argument_refuse(argument, planner->err, "the view serves that directory, and cannot give it mode %.20s",
			       mode);
}

/* The view knows no such mode, and would lead past it to what lies beneath. */
static int check_search(const struct planner *planner, const struct mount *directory)
{
	const struct argument *argument = directory->argument;
	const char *mode = !argument ? NULL : directory->kind == MADE_MODE ? argument->values[0] : argument->perms;

	if (!mode || (strtoul(mode, NULL, 8) & 0100))
		return 0;
	for (size_t i = 0; i < planner->mounts->count; i++) {
		const struct mount *mount = &planner->mounts->items[i];

		if (mount->kind != MOUNT_MASK && path_covers(directory->path, mount->path) &&
		    !text_equal(directory->path, mount->path))
			return argument_refuse(argument, planner->err, "mode %.20s would not keep the sandbox from %s",
					       mode, mount->path);
	}
	return 0;
}

static bool is_mounted_earlier(const struct planner *planner, const struct planned *item)
{
	for (const struct planned *at = planner->plan->items; at < item; at++)
		if (at->provider == BY_BUBBLEWRAP && text_equal(at->mount->path, item->mount->path))
			return true;
	return false;
}

/* For what the command line makes in a directory that is the view's, and was to be a tmpfs. */
static int provide_made(const struct planner *planner, struct planned *item)
{
	struct mount *mount = item->mount;
	const struct argument *argument = mount->argument;

	mount->read_only = item->parent->mount->read_only || item->parent->mount->kind == MOUNT_MASK;
	if (mount->kind == MADE_FILE || (mount->kind == MADE_MODE && is_mounted_earlier(planner, item)))
		return 0;
	/* In a directory that the host has, its names are refused truthfully. Any other is faster as a tmpfs. */
	if (mount->kind == MADE_DIRECTORY && !has_beneath(planner, mount->path, false) &&
	    (argument->perms || !policy_shows_existence(planner->policy->spec.policy) ||
	     planner->machine->look(mount->path, NULL) != FILE_DIRECTORY)) {
		mount->kind = MOUNT_TMPFS;
		return 0;
	}
	item->provider = mount->kind == MADE_MODE ? BY_NOTHING : BY_VIEW;
	return check_mode(planner, argument, mount->kind == MADE_MODE ? argument->values[0] : argument->perms);
}

static int provide(const struct planner *planner, struct planned *item)
{
	const struct mount *mount = item->mount;

	locate(planner, item);
	if (item->provider == BY_NOTHING)
		return 0;
	if (mount->kind == MOUNT_MASK)
		return provide_mask(planner, item);
	if (!mount_covers_anything(mount))
		return item->in_made_up_directory ? provide_made(planner, item) : 0;
	if (mount_is_grant(mount))
		provide_grant(planner, item);
	if (item->parent || mount->kind != MOUNT_TMPFS)
		return 0;
	item->view = 0;
	item->provider = BY_VIEW;
	if (mount->argument && mount->argument->size)
		return argument_refuse(mount->argument, planner->err,
				       "the view serves the root, and --size cannot limit it");
	return mount->argument ? check_mode(planner, mount->argument, mount->argument->perms) : 0;
}

static void close_if_native(const struct planner *planner, const char *path, const char *other)
{
	const struct mount *over = mounts_find(planner->mounts, planner->mounts->count, path);

	if (!strings_contain(&planner->plan->closed, path) && (!path_covers(other, path) || text_equal(other, path)) &&
	    text_equal(over->source, over->path) &&
	    planner->plan->items[over - planner->mounts->items].provider == BY_BUBBLEWRAP)
		strings_add(&planner->plan->closed, path);
}

int plan_make(struct mounts *mounts, const struct machine *machine, const struct rules *policy, bool native_base,
	      struct plan *ret, struct error *err)
{
	const struct planner planner = {mounts, machine, policy, native_base, ret, err};

	*ret = (struct plan){xcalloc(mounts->count, sizeof(*ret->items)), mounts->count, .view_count = 1};
	for (size_t i = 0; i < ret->count; i++) {
		const struct mount *above = mounts_find(mounts, i, mounts->items[i].path);
		struct planned *item = &ret->items[i];

		*item = (struct planned){&mounts->items[i], .view = NO_VIEW, .parent_view = NO_VIEW};
		item->parent = above ? &ret->items[above - mounts->items] : NULL;
		item->bind = !above                      ? NULL
			     : above->kind == MOUNT_MASK ? item->parent->bind
			     : above->kind == MOUNT_BIND ? item->parent
							 : NULL;
		if (above && above->type != FILE_DIRECTORY && !text_equal(above->path, item->mount->path))
			return argument_refuse(item->mount->argument, err, "%s is not a directory", above->path);
		if (classify(&planner, item) < 0)
			return -1;
	}
	for (size_t i = 0; i < ret->count; i++)
		if (check_search(&planner, &mounts->items[i]) < 0 || provide(&planner, &ret->items[i]) < 0)
			return -1;
	close_if_native(&planner, policy->spec.state_dir, policy->spec.runtime_dir);
	close_if_native(&planner, policy->spec.runtime_dir, policy->spec.state_dir);
	return 0;
}

void plan_clear(struct plan *plan)
{
	free(plan->items);
	strings_free(&plan->closed);
	*plan = (struct plan){0};
}
