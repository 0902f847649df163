/*
 * The places where a sandbox mounts something on the view. For `run` they are fixed or are in the policy.
 *
 * Under `wrap` the spec lists what bubblewrap's command line mounts or makes. Each is at exactly the path that is
 * given: a link that the host has on the way is not the sandbox's.
 */
#include "base/alloc.h"
#include "base/text.h"
#include "rules/place.h"

static const struct {
	const char *name;
	struct rule model;
} kinds[] = {
	{"tmpfs", {RULE_SCRATCH, .synthetic = SYNTHETIC_DIRECTORY}},
	{"read_only_tmpfs", {RULE_SCRATCH, .synthetic = SYNTHETIC_DIRECTORY, .takes_no_new_names = true}},
	{"directory", {RULE_BIND, .synthetic = SYNTHETIC_DIRECTORY}},
	{"file", {RULE_BIND, .synthetic = SYNTHETIC_MOUNT_POINT}},
	{"link", {RULE_BIND, .synthetic = SYNTHETIC_LINK}},
	/* In place of a bind of something that the policy refuses. */
	{"deny", {RULE_DENY}},
	{"absent", {RULE_ABSENT}},
};

/* The other kinds need no rule: "way" needs only a directory to be there, and "bound" has a write grant. */
static void place_mount_point(struct rules *rules, const json_t *entry)
{
	const char *path = json_get_string(entry, "path"), *target = json_get_string(entry, "target");

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		struct rule *rule;

		if (!text_equal(kinds[i].name, json_get_string(entry, "kind")))
			continue;
		rule = place_unresolved(rules, &kinds[i].model, path);
		rule->key = "bwrap";
		rule->from_command_line = !rule_is_carve_out(rule);
		rule->source = rule->end;
		rule->link_target = target ? xstrdup(target) : NULL;
	}
}

void place_mount_points(struct rules *rules)
{
	const json_t *entry;
	size_t i;

	json_array_foreach (json_object_get(rules->spec.wrap, "mount_points"), i, entry)
		if (json_get_string(entry, "path"))
			place_mount_point(rules, entry);
}

static void mark_mount_point(struct rules *rules, const char *path)
{
	MARK_UPWARDS(position_at_path(&rules->tree->root, path), leads_to_grant);
	MARK_UPWARDS(position_at_path(&rules->tree->root, path), leads_to_mount);
}

static bool is_refused(const char *kind)
{
	return text_equal(kind, "deny") || text_equal(kind, "absent");
}

void mark_mount_points(struct rules *rules)
{
	static const char *const of_run[] = {"/proc", "/dev", "/tmp"};
	const json_t *entry;
	size_t i;

	for (i = 0; !rules->spec.wrap && i < COUNT_OF(of_run); i++)
		mark_mount_point(rules, of_run[i]);
	json_array_foreach (json_object_get(rules->spec.wrap, "mount_points"), i, entry) {
		const char *path = json_get_string(entry, "path"), *kind = json_get_string(entry, "kind");

		if (path && text_equal(kind, "bound"))
			position_at_path(&rules->tree->root, path)->is_bound = true;
		else if (path && !is_refused(kind))
			mark_mount_point(rules, path);
	}
}
