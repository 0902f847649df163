#include "sandbox/container-layout.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/resolve.h"

struct planner {
	struct rules *rules;
	const char *view;
	bool keep_system;
	struct layout *layout;
	struct strings *notes;
	struct layout links; /* symlinks outside every mount, each with its target */
};

/* `patterns` is a list with blanks between. */
static bool matches(const char *path, const char *patterns)
{
	_cleanup_free_ char *copy = xstrdup(patterns);

	for (char *rest = copy, *pattern; (pattern = strsep(&rest, " "));)
		if (fnmatch(pattern, path, FNM_PATHNAME) == 0)
			return true;
	return false;
}

/* Directories that the view is never mounted over. */
static bool is_system_directory(const struct planner *planner, const char *path)
{
	static const char image[] = "/bin /sbin /lib /lib32 /lib64 /libx32 /etc /etc/ssl /etc/ssl/certs /usr /usr/* "
				    "/usr/local/bin /usr/local/lib /usr/local/sbin /usr/local/share /usr/lib/*-linux-* "
				    "/var /var/cache /var/lib /var/log /var/run";

	return matches(path, "/ /dev /proc /run /sys") || (planner->keep_system && matches(path, image));
}

/* Directories that the view is mounted over only if they are themselves granted. */
static bool is_shared_directory(const struct planner *planner, const char *path)
{
	return matches(path, "/tmp /dev/shm") ||
	       (planner->keep_system && matches(path, "/home /media /mnt /opt /srv /var/tmp"));
}

/* The image may have any directory in /usr and /etc too, so mount as deep there as still tracks the host's changes. */
static bool can_bind_deeper(const struct planner *planner, const struct position *position, const char *path)
{
	bool is_skill_store = position_leads_to_within(position);

	if (!planner->keep_system || !(path_covers("/usr", path) || path_covers("/etc", path)))
		return false;
	position_foreach_child (child, position) {
		if (position_leads_to_grant(child) && position_host_kind(child) != HOST_DIRECTORY)
			return false;
		is_skill_store = is_skill_store && !position_leads_to_within(child);
	}
	return !is_skill_store;
}

/* An image brings its own of what the base profile grants. */
static bool is_granted_here(const struct planner *planner, const struct position *position)
{
	const struct rule *rule;

	for (unsigned i = 0; (rule = position_rule(position, i)); i++) {
		if ((rule_grants_read(rule) || rule_is(rule, RULE_INFO)) &&
		    !(rule_is_from_base_profile(rule) && planner->keep_system))
			return true;
	}
	return position_leads_to_pattern_grant(position) && position_has_pattern_children(position);
}

static const struct position *link_target(struct planner *planner, const struct position *link)
{
	_cleanup_free_ char *path = position_path(link);
	_cleanup_(resolution_clear) struct resolution resolution;

	resolve_path(planner->rules, path, FOLLOW_TRUSTED, &resolution);
	return resolution.position;
}

static bool holds_grant(struct planner *planner, const struct position *position, bool through_links)
{
	if (!position_leads_to_grant(position))
		return false;
	if (position_is_link_to_grant(position))
		return through_links && holds_grant(planner, link_target(planner, position), false);
	position_foreach_child (child, position)
		if (holds_grant(planner, child, through_links))
			return true;
	return is_granted_here(planner, position);
}

static bool is_native(const struct planner *planner, const struct position *position)
{
	struct decision decision;

	decide_position(planner->rules->tree, position, &decision);
	return rule_is_native(decision.rule);
}

/* Container runtimes cannot create symlinks, so a symlink's target is mounted at the symlink's path. */
static void bind_view_at(struct planner *planner, const struct position *position, const char *path)
{
	const struct position *source = position_is_link_to_grant(position) ? link_target(planner, position) : position;
	_cleanup_free_ char *source_path = position_path(source);
	struct decision decision;

	if (is_native(planner, source))
		return;
	decide_position(planner->rules->tree, source, &decision);
	if (decision_may_read(&decision) && !rule_is(decision.rule, RULE_INFO) &&
	    position_host_kind(source) != HOST_DIRECTORY) {
		if (rule_is_from_base_profile(decision.rule) && !position_exists(source))
			return;
		if (!position_exists(source) || rule_is_uncached(decision.rule)) {
			strings_push(
				planner->notes,
				xasprintf(
					"%s is left out: only a directory that exists can be bound there and stay live",
					path));
			return;
		}
		strings_push(planner->notes,
			     xasprintf("%s is bound as a file, which goes stale when the host replaces it", path));
	}
	layout_add(planner->layout, STEP_VIEW, path, path_join(planner->view, source_path),
		   spec_mounts_writable(&planner->rules->spec));
}

static void bind_view_beneath(struct planner *planner, const struct position *position)
{
	_cleanup_free_ char *path = position_path(position);
	bool granted = is_granted_here(planner, position), system = is_system_directory(planner, path);

	if (is_native(planner, position))
		return;
	if (!system && position_is_link_to_grant(position))
		layout_add(&planner->links, STEP_LINK, path, position_path(link_target(planner, position)), false);
	if (!system && (granted || position_is_link_to_grant(position) ||
			!(is_shared_directory(planner, path) || can_bind_deeper(planner, position, path)))) {
		if (holds_grant(planner, position, true))
			bind_view_at(planner, position, path);
		else if (position_leads_to_within(position))
			strings_push(
				planner->notes,
				xasprintf("%s holds no skill yet; one that is named there later needs a new container",
					  path));
		return;
	}
	if (granted && position_leads_to_grant(position))
		strings_push(
			planner->notes,
			xasprintf("the grant at %s is left out, because it would hide the system's own files", path));
	position_foreach_child (child, position)
		bind_view_beneath(planner, child);
}

static bool is_policy_scratch(const struct rules *rules, const char *path)
{
	struct decision decision;

	decide_path(rules->tree, path, &decision);
	return rule_is(decision.policy_rule, RULE_SCRATCH);
}

static void add_at(struct planner *planner, const struct step *step, const char *path)
{
	bool writable = step->kind == STEP_VIEW ? spec_mounts_writable(&planner->rules->spec) : step->writable;

	layout_add(planner->layout, step->kind, path, step->source ? xstrdup(step->source) : NULL, writable);
}

/* A symlink's path is a separate mount, which does not show mounts beneath the target. Repeat the step there. */
static void add_at_path_and_aliases(struct planner *planner, const struct step *step)
{
	add_at(planner, step, step->path);
	for (size_t i = 0; i < planner->links.count; i++) {
		const struct step *link = &planner->links.steps[i];

		if (path_covers(link->source, step->path) && !text_equal(link->source, "/")) {
			_cleanup_free_ char *path = xasprintf("%s%s", link->path, text_after(step->path, link->source));

			add_at(planner, step, path);
		}
	}
}

/* A link that leads into a bind, as /bin does into /usr, gets that part of the bind mounted at its path. */
static void add_links_into_bind(struct planner *planner, const struct step *bind)
{
	for (size_t i = 0; i < planner->links.count; i++) {
		const struct step *link = &planner->links.steps[i];
		const char *rest = path_covers(bind->path, link->source) ? text_after(link->source, bind->path) : "";
		struct decision target;

		decide_path(planner->rules->tree, link->source, &target);
		if (!*rest || !rule_is(target.rule, RULE_BIND) || !is_granted_here(planner, target.position))
			continue;
		/* The runtime would follow a link that the source holds, or that a session has put there. */
		if (bind->writable || !text_equal(bind->source, bind->path))
			strings_push(planner->notes, xasprintf("%s is left out: it is a link into the bind %s",
							       link->path, bind->path));
		else if (position_exists(target.position))
			layout_add(planner->layout, STEP_HOST, link->path, xstrdup(link->source), false);
	}
}

/* The scratch directories and binds, and the grants beneath them. The root's /tmp and /dev/shm are its own. */
static void add_scratch_and_binds(struct planner *planner, const struct layout *sandbox)
{
	for (size_t i = 0; i < sandbox->count; i++) {
		const struct step *step = &sandbox->steps[i], *over = layout_find_mount(planner->layout, step->path);
		bool hidden = over && over->kind == STEP_TMPFS;
		bool scratch = step->kind == STEP_TMPFS && (is_policy_scratch(planner->rules, step->path) ||
							    (over && !is_shared_directory(planner, step->path)));

		if (step->is_native_grant && !(over && over->kind == STEP_VIEW))
			continue;
		if (step->kind == STEP_LINK && hidden)
			strings_push(planner->notes, xasprintf("%s is left out: it lies in a scratch directory, and is "
							       "not a directory that exists",
							       step->path));
		else if (scratch || step->kind == STEP_HOST || (step->kind == STEP_VIEW && hidden))
			add_at_path_and_aliases(planner, step);
		if (step->kind == STEP_HOST)
			add_links_into_bind(planner, step);
	}
}

int container_layout_plan(struct rules *rules, const char *view, bool keep_system, struct layout *ret,
			  struct strings *notes, struct error *err)
{
	struct planner planner = {rules, view, keep_system, ret, notes, {0}};
	_cleanup_layout_ struct layout sandbox = {0};

	*ret = (struct layout){0};
	if (layout_plan(rules, view, &sandbox, err) < 0)
		return -1;
	ret->tmpfs_size = sandbox.tmpfs_size;
	bind_view_beneath(&planner, tree_root(rules->tree));
	add_scratch_and_binds(&planner, &sandbox);
	layout_clear(&planner.links);
	return 0;
}
