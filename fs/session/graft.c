#include "session/graft.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/resolve.h"

struct grafter {
	struct rules *rules;
	const char *view;
	bool keep_system;
	struct layout *layout;
	struct strings *notes;
};

static bool matches(const char *path, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if (fnmatch(*patterns, path, FNM_PATHNAME) == 0)
			return true;
	return false;
}

/* Never grafted over. */
static bool is_system(const struct grafter *grafter, const char *path)
{
	static const char *const always[] = {"/", "/dev", "/proc", "/sys", NULL};
	static const char *const image[] = {"/bin",
					    "/sbin",
					    "/lib",
					    "/lib32",
					    "/lib64",
					    "/libx32",
					    "/etc",
					    "/etc/ssl",
					    "/run",
					    "/usr",
					    "/usr/*",
					    "/usr/local/bin",
					    "/usr/local/lib",
					    "/usr/local/sbin",
					    "/usr/local/share",
					    "/usr/lib/*-linux-*",
					    "/var",
					    "/var/cache",
					    "/var/lib",
					    "/var/log",
					    "/var/run",
					    NULL};

	return matches(path, always) || (grafter->keep_system && matches(path, image));
}

/* Grafted over only when it is itself granted. */
static bool is_common_ground(const struct grafter *grafter, const char *path)
{
	static const char *const image[] = {"/home", "/media", "/mnt", "/opt", "/srv", "/var/tmp", NULL};

	return text_equal(path, "/tmp") || text_equal(path, "/dev/shm") ||
	       (grafter->keep_system && matches(path, image));
}

/* An image brings its own of what the base profile grants. */
static bool is_granted_here(const struct grafter *grafter, const struct position *position)
{
	for (size_t i = 0; i < position->rule_count; i++) {
		const struct rule *rule = position->rules[i];

		if ((rule->kind >= RULE_PROJECTION || rule->kind == RULE_OWN) && !(rule->base && grafter->keep_system))
			return true;
	}
	return position->may_lead && position->patterns;
}

static const struct position *link_end(struct grafter *grafter, const struct position *link)
{
	_cleanup_free_ char *path = position_path(link);
	_cleanup_(resolution_clear) struct resolution resolution;

	resolve_path(grafter->rules, path, FOLLOW_TRUSTED, &resolution);
	return resolution.position;
}

static bool holds_grant(struct grafter *grafter, const struct position *position, bool through_links)
{
	if (!position->leads)
		return false;
	if (position->shown_link)
		return through_links && holds_grant(grafter, link_end(grafter, position), false);
	for (const struct position *child = position->names; child; child = child->sibling)
		if (holds_grant(grafter, child, through_links))
			return true;
	return is_granted_here(grafter, position);
}

/* No runtime can be asked for a link, so a link's place gets what it leads to. */
static void graft(struct grafter *grafter, const struct position *position, const char *path)
{
	const struct position *source = position->shown_link ? link_end(grafter, position) : position;
	_cleanup_free_ char *source_path = position_path(source);
	struct decision decision;

	policy_decide_position(&grafter->rules->tree, source, &decision);
	if (decision.access >= ACCESS_READ && decision.rule->kind != RULE_OWN && source->host != HOST_DIRECTORY) {
		if (decision.rule->base && source->host <= HOST_MISSING)
			return;
		if (source->host <= HOST_MISSING || decision.rule->uncached) {
			strings_push(
				grafter->notes,
				xasprintf(
					"%s is left out: only a directory that exists can be bound there and stay live",
					path));
			return;
		}
		strings_push(grafter->notes,
			     xasprintf("%s is bound as a file, which goes stale when the host replaces it", path));
	}
	layout_add(grafter->layout, STEP_VIEW, path, path_join(grafter->view, source_path),
		   spec_mounts_writable(&grafter->rules->spec));
}

static void graft_beneath(struct grafter *grafter, const struct position *position)
{
	_cleanup_free_ char *path = position_path(position);
	bool granted = is_granted_here(grafter, position), system = is_system(grafter, path);
	struct decision decision;

	policy_decide_position(&grafter->rules->tree, position, &decision);
	if (decision.rule && (decision.rule->kind == RULE_SCRATCH || decision.rule->kind == RULE_BIND))
		return;
	if (!system && (granted || position->shown_link || !is_common_ground(grafter, path))) {
		if (holds_grant(grafter, position, true))
			graft(grafter, position, path);
		else if (position->may_hold_skill)
			strings_push(
				grafter->notes,
				xasprintf("%s holds no skill yet; one that is named there later needs a new container",
					  path));
		return;
	}
	if (granted && position->leads)
		strings_push(
			grafter->notes,
			xasprintf("the grant at %s is left out, because it would hide the system's own files", path));
	for (const struct position *child = position->names; child; child = child->sibling)
		graft_beneath(grafter, child);
}

static const struct step *step_over(const struct layout *layout, const char *path)
{
	for (size_t i = layout->count; i; i--)
		if (path_covers(layout->steps[i - 1].path, path))
			return &layout->steps[i - 1];
	return NULL;
}

static bool is_policy_scratch(const struct rules *rules, const char *path)
{
	struct decision decision;

	policy_decide_path(&rules->tree, path, &decision);
	return decision.cover && decision.cover->kind == RULE_SCRATCH;
}

/* The scratch directories and binds, and the grants beneath them. The root's /tmp and /dev/shm are its own. */
static void add_natives(struct grafter *grafter, const struct layout *sandbox)
{
	for (size_t i = 0; i < sandbox->count; i++) {
		const struct step *step = &sandbox->steps[i], *over = step_over(grafter->layout, step->path);
		bool hidden = over && over->kind == STEP_TMPFS;
		bool scratch = step->kind == STEP_TMPFS && (is_policy_scratch(grafter->rules, step->path) ||
							    (over && !is_common_ground(grafter, step->path)));

		if (step->kind == STEP_LINK && hidden)
			strings_push(grafter->notes, xasprintf("%s is left out: it lies in a scratch directory, and is "
							       "not a directory that exists",
							       step->path));
		else if (scratch || step->kind == STEP_HOST || (step->kind == STEP_VIEW && hidden))
			layout_add(grafter->layout, step->kind, step->path, step->source ? xstrdup(step->source) : NULL,
				   step->writable);
	}
}

int graft_plan(struct rules *rules, const char *view, bool keep_system, struct layout *ret, struct strings *notes,
	       struct error *err)
{
	struct grafter grafter = {rules, view, keep_system, ret, notes};
	_cleanup_layout_ struct layout sandbox = {0};

	*ret = (struct layout){0};
	if (layout_plan(rules, view, &sandbox, err) < 0)
		return -1;
	graft_beneath(&grafter, &rules->tree.root);
	add_natives(&grafter, &sandbox);
	return 0;
}
