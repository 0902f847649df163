#include "sandbox/layout.h"

#include <dirent.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/network.h"
#include "policy/size-limits.h"
#include "rules/native.h"

struct planner {
	const struct rules *rules;
	const char *view;
	struct layout *layout;
	bool needs_second_mount;
	struct error *err;
};

void layout_add(struct layout *layout, enum step_kind kind, const char *path, char *source, bool writable)
{
	layout->steps = array_grow(layout->steps, layout->count, sizeof(*layout->steps));
	layout->steps[layout->count++] = (struct step){kind, xstrdup(path), source, writable};
}

static bool is_native(const struct decision *decision)
{
	return decision->exact && rule_is_native(decision->rule);
}

static void reexpose(struct planner *planner, const char *path, bool directory, const char *link_target)
{
	if (link_target) {
		layout_add(planner->layout, STEP_LINK, path, xstrdup(link_target), false);
	} else if (directory) {
		layout_add(planner->layout, STEP_VIEW, path, path_join(planner->view, path), true);
	} else {
		/* A file that is mounted would stay the same file after the host had replaced it. */
		layout_add(planner->layout, STEP_LINK, path, path_join(INFO_VIEW_MOUNT, path), false);
		planner->needs_second_mount = true;
	}
}

static void reexpose_matches(struct planner *planner, const char *path, const struct decision *decision)
{
	DIR *directory = position_leads_to_pattern_grant(decision->position) ? opendir(path) : NULL;

	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		_cleanup_free_ char *child_path = path_join(path, entry->d_name);
		struct decision child;

		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		decide_child(planner->rules->tree, decision, entry->d_name, &child);
		if (position_leads_to_grant(child.position))
			continue;
		if ((decision_may_read(&child) && child.exact) ||
		    (decision_is_pattern_ancestor(&child) && entry->d_type == DT_DIR))
			reexpose(planner, child_path, entry->d_type == DT_DIR, NULL);
	}
	if (directory)
		closedir(directory);
}

static void add_tmpfs(struct planner *planner, const char *path, const struct decision *decision)
{
	if (!rule_is_from_command_line(decision->rule))
		layout_add(planner->layout, STEP_TMPFS, path, NULL, true);
	if (!decision->position)
		return;
	position_foreach_child (at, decision->position) {
		_cleanup_free_ char *child_path = path_join(path, position_name(at));
		struct decision child;

		decide_child(planner->rules->tree, decision, position_name(at), &child);
		if (position_leads_to_grant(at) && !is_native(&child))
			reexpose(planner, child_path,
				 child.access == ACCESS_ANCESTOR || position_host_kind(at) == HOST_DIRECTORY ||
					 position_leads_to_mount(at),
				 position_is_link_to_grant(at) ? position_link_target(at) : NULL);
		else if (position_leads_to_within(at) && !position_leads_to_grant(at))
			reexpose(planner, child_path, false, position_link_target(at));
	}
	reexpose_matches(planner, path, decision);
}

static int add_bind(struct planner *planner, const char *path, const struct decision *decision)
{
	const struct position *source = decision->position;
	_cleanup_free_ char *source_path = NULL;
	bool writable = true;

	for (size_t i = 0; i < planner->rules->native_count; i++) {
		const struct native *native = &planner->rules->natives[i];

		if (native->rule == decision->rule)
			source = native->source;
		/* Of two binds of one path, the stricter. */
		if (native->position == decision->position)
			writable = writable && native->writable;
	}
	source_path = position_path(source);
	if (position_is_cpu_topology(source)) {
		/* Rules never look into /sys. Without sysfs, programs do as they do on the host. */
		if (access(source_path, F_OK) < 0)
			return 0;
	} else if (!position_exists(source) && source != decision->position) {
		return error_set(planner->err, ERR_PATH_MISSING, "the bind %s is from %s, which does not exist",
				 rule_pattern(decision->rule), source_path);
	} else if (!position_exists(source)) {
		return error_set(planner->err, ERR_PATH_MISSING, "the bind %s does not exist",
				 rule_pattern(decision->rule));
	}
	layout_add(planner->layout, STEP_HOST, path, TAKE(source_path), writable);
	return 0;
}

static int plan_at(struct planner *planner, const struct position *position)
{
	_cleanup_free_ char *path = position_path(position);
	bool has_defaults = !planner->rules->spec.wrap;
	struct decision decision;

	decide_position(planner->rules->tree, position, &decision);
	if (is_native(&decision) && rule_is(decision.rule, RULE_BIND)) {
		if (!rule_is_from_command_line(decision.rule) && add_bind(planner, path, &decision) < 0)
			return -1;
	} else if (is_native(&decision) ||
		   (has_defaults && !strcmp(path, "/tmp") && !(decision.exact && decision_may_read(&decision)))) {
		add_tmpfs(planner, path, &decision);
	} else if (has_defaults && !strcmp(path, "/dev")) {
		decide_child(planner->rules->tree, &decision, "shm", &decision);
		if (decision.exact && decision_may_read(&decision))
			reexpose(planner, "/dev/shm", true, NULL);
		else if (!is_native(&decision))
			add_tmpfs(planner, "/dev/shm", &decision);
	}
	position_foreach_child (child, position)
		if (position_leads_to_mount(child) && plan_at(planner, child) < 0)
			return -1;
	return 0;
}

const struct step *layout_find_mount(const struct layout *layout, const char *path)
{
	for (size_t i = layout->count; i; i--)
		if (path_covers(layout->steps[i - 1].path, path))
			return &layout->steps[i - 1];
	return NULL;
}

static void add_native(struct planner *planner)
{
	_cleanup_free_ char *private_dir = spec_private_dir(&planner->rules->spec);
	_cleanup_strings_ struct strings paths = {0};

	rules_find_native(planner->rules, &paths);
	for (size_t i = 0; i < paths.count; i++) {
		const struct step *over = layout_find_mount(planner->layout, paths.items[i]);
		struct decision decision;
		bool is_private;

		/* Only the view has a mount point for it. */
		if (over && over->kind != STEP_VIEW)
			continue;
		decide_path(planner->rules->tree, paths.items[i], &decision);
		is_private = decision_is_private(&decision);
		layout_add(planner->layout, STEP_HOST, paths.items[i],
			   xasprintf("%s%s", is_private ? private_dir : "", paths.items[i]), is_private);
		planner->layout->steps[planner->layout->count - 1].is_native_grant = true;
	}
}

int layout_plan(const struct rules *rules, const char *view, struct layout *ret, struct error *err)
{
	struct planner planner = {rules, view, ret, false, err};

	*ret = (struct layout){.tmpfs_size = policy_limit(rules->spec.policy, "scratch")};
	if (plan_at(&planner, tree_root(rules->tree)) < 0)
		return -1;
	add_native(&planner);
	if (planner.needs_second_mount)
		layout_add(ret, STEP_VIEW, INFO_VIEW_MOUNT, xstrdup(view), true);
	return 0;
}

int layout_check(const struct rules *rules, struct error *err)
{
	_cleanup_layout_ struct layout layout = {0};

	return plan_at(&(struct planner){rules, "", &layout, false, err}, tree_root(rules->tree));
}

void layout_clear(struct layout *layout)
{
	for (size_t i = 0; i < layout->count; i++) {
		free(layout->steps[i].path);
		free(layout->steps[i].source);
	}
	free(layout->steps);
	*layout = (struct layout){0};
}

void step_to_bwrap(const struct layout *layout, const struct step *step, struct strings *out)
{
	if (step->kind == STEP_TMPFS && layout->tmpfs_size) {
		strings_add(out, "--size");
		strings_push(out, xasprintf("%ju", (uintmax_t)layout->tmpfs_size));
	}
	if (step->kind == STEP_TMPFS)
		strings_add(out, "--perms", "1777", "--tmpfs", step->path);
	else if (step->kind == STEP_LINK)
		strings_add(out, "--symlink", step->source, step->path);
	else
		strings_add(out, step->writable ? "--bind" : "--ro-bind", step->source, step->path);
}

void layout_to_bwrap(const struct layout *layout, const char *view, struct strings *out)
{
	strings_add(out, "--bind", view, "/", "--proc", "/proc", "--dev", "/dev");
	for (size_t i = 0; i < layout->count; i++)
		step_to_bwrap(layout, &layout->steps[i], out);
	/* /dev is a tmpfs too, whose size bubblewrap cannot set. Its devices are mounts of their own. */
	if (layout->tmpfs_size)
		strings_add(out, "--remount-ro", "/dev");
}

bool layout_has(const struct layout *layout, enum step_kind kind, const char *path)
{
	for (size_t i = 0; i < layout->count; i++)
		if (layout->steps[i].kind == kind && text_equal(layout->steps[i].path, path))
			return true;
	return false;
}

void layout_isolate_bwrap(const struct spec *spec, struct strings *out)
{
	/* With the host's process table, /proc would lead straight out of the view. */
	strings_add(out, "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try");
	if (!policy_shares_network(spec->policy))
		strings_add(out, "--unshare-net");
	/* Root gets no user namespace, so that files show their real owners; it keeps no capability either. */
	strings_add(out, "--cap-drop", "ALL");
	if (geteuid() != 0)
		strings_add(out, "--unshare-user");
	/* The first process loses these when it becomes the owner. */
	if (json_object_get(spec->policy, "owner"))
		strings_add(out, "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID");
}
