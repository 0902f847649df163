/* The grants that a manifest asks for, and the limits on them. */
#include <limits.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/place.h"

struct roots {
	struct position **positions;
	struct strings paths; /* as the policy spells them */
	size_t count;
};

static bool verifies(const struct rules *rules)
{
	return json_object_get(json_object_get(rules->spec.policy, "skills"), "digests");
}

/* With a directory that a sandbox has mounted past the view. For a root, that takes a link that the host made since. */
static bool overlaps_native(const struct rules *rules, const struct position *position)
{
	_cleanup_free_ char *path = position_path(position);
	const json_t *mounted;
	size_t i;

	json_array_foreach (json_object_get(rules->spec.json, "native"), i, mounted)
		if (path_covers(json_string_value(mounted), path) || path_covers(path, json_string_value(mounted)))
			return true;
	return false;
}

/* The view has no say at the end of the way, so it refuses the last link that it serves. */
static void close_way_to_native(const struct rules *rules, const struct resolution *resolution)
{
	size_t count = resolution->link_count;

	while (count && overlaps_native(rules, resolution->links[count - 1].position))
		count--;
	if (count)
		resolution->links[count - 1].position->is_skill_root = true;
}

/* Where it is not known which directories are skills, or what a link on the way leads to, another grant must not serve
 * them unchecked. */
static void verify_within(const struct rules *rules, struct position *root)
{
	root->is_within_root = true;
	if (rules->manifest.state != LIVE_FILE_OK)
		root->is_skill_root = true;
	/* Only a link that a session could have written is left in a resolved path. */
	for (struct position *at = root; at; at = at->parent)
		if (at->host == HOST_LINK)
			at->is_skill_root = true;
}

static void resolve_roots(struct rules *rules, struct roots *roots)
{
	json_t *within = json_object_get(json_object_get(rules->spec.policy, "skills"), "within"), *pattern;
	size_t i;

	roots->positions = xcalloc(json_array_size(within), sizeof(struct position *));
	json_array_foreach (within, i, pattern) {
		_cleanup_free_ char *path = pattern_path(json_string_value(pattern), rules->spec.session);
		_cleanup_(resolution_clear) struct resolution resolution;

		resolve_path(rules, path, FOLLOW_TRUSTED, &resolution);
		roots->positions[roots->count++] = resolution.position;
		strings_add(&roots->paths, path);
		if (verifies(rules))
			verify_within(rules, resolution.position);
		if (verifies(rules) && overlaps_native(rules, resolution.position))
			close_way_to_native(rules, &resolution);
		MARK_UPWARDS(resolution.position, leads_to_within);
		for (size_t k = 0; k < resolution.link_count; k++)
			MARK_UPWARDS(resolution.links[k].position, leads_to_within);
	}
}

/* Under another grant, the link that takes a refused skill out of `within` would lead to files that are unchecked. */
static void close_last_link(const struct roots *roots, const struct resolution *resolution)
{
	struct position *last = NULL;

	for (struct position *at = resolution->position; at; at = at->parent)
		if (at->host == HOST_LINK && skill_find_within(roots->positions, roots->count, at))
			last = at;
	for (size_t i = resolution->link_count; i && !last; i--)
		if (skill_find_within(roots->positions, roots->count, resolution->links[i - 1].position))
			last = resolution->links[i - 1].position;
	if (last)
		last->is_skill_root = true;
}

/* Returns why the skill is refused, or NULL. */
static const char *place_skill(struct rules *rules, const struct roots *roots, struct skill *skill, size_t length)
{
	_cleanup_(resolution_clear) struct resolution resolution = {0};
	struct rule model = {.kind = RULE_READ, .key = "skills", .from_manifest = true};
	const struct position *root;

	if (*skill->root != '/')
		return "its root is not an absolute path";
	if (length >= PATH_MAX || strlen(skill->root) != length)
		return "its root is not a possible path";
	resolve_path(rules, skill->root, FOLLOW_TRUSTED, &resolution);
	root = skill_find_within(roots->positions, roots->count, resolution.position);
	if (verifies(rules) && (resolution.blocked || !root))
		close_last_link(roots, &resolution);
	if (resolution.blocked)
		return "its root goes through a link that a session could have written, or leads nowhere";
	if (!root)
		return "with links resolved, its root is not beneath a \"within\" directory";
	if (verifies(rules) && overlaps_native(rules, root))
		return "its \"within\" directory has come to lead past the view; restart the session";
	model.within_depth = root->depth;
	skill->position = resolution.position;
	skill->position->is_skill_root = verifies(rules);
	place_resolved(rules, tree_new_rule(rules->tree, &model, skill->root), &resolution);
	return NULL;
}

static char *last_component(const char *root)
{
	_cleanup_free_ char *copy = xstrndup(root, PATH_MAX);
	const char *last = "";

	component_foreach (name, copy)
		last = strcmp(name, ".") != 0 ? name : last;
	return xstrdup(last);
}

static struct skill *add_skill(struct rules *rules, const char *root)
{
	rules->skills = array_grow(rules->skills, rules->skill_count, sizeof(*rules->skills));
	rules->skills[rules->skill_count] = (struct skill){.root = xstrdup(root), .name = last_component(root)};
	return &rules->skills[rules->skill_count++];
}

static void place_by_path(struct rules *rules, const struct roots *roots, const char *root, size_t length)
{
	struct skill *skill = add_skill(rules, root);

	skill->cause = place_skill(rules, roots, skill, length);
}

static bool is_name(const char *name, size_t length)
{
	return length && length <= NAME_MAX && strcspn(name, "/") == length && !text_equal(name, ".") &&
	       !text_equal(name, "..");
}

/* In each `within` root that has the name: those are a set, so none comes first. Where none has it, it is missing. */
static void place_by_name(struct rules *rules, const struct roots *roots, const char *name, size_t length)
{
	size_t before = rules->skill_count;

	if (!is_name(name, length)) {
		add_skill(rules, name)->cause = "it is not the name of one directory";
		return;
	}
	for (size_t i = 0; i < roots->count; i++) {
		_cleanup_free_ char *root = path_join(roots->paths.items[i], name);
		_cleanup_(resolution_clear) struct resolution resolution;

		resolve_path(rules, root, FOLLOW_TRUSTED, &resolution);
		if (position_exists(resolution.position) || (i + 1 == roots->count && rules->skill_count == before))
			place_by_path(rules, roots, root, strlen(root));
	}
}

void place_skills(struct rules *rules, const json_t *found)
{
	bool by_name = json_object_get(json_object_get(rules->spec.policy, "skills"), "take");
	struct roots roots = {0};
	json_t *text;
	size_t i;

	resolve_roots(rules, &roots);
	json_array_foreach (found, i, text)
		(by_name ? place_by_name : place_by_path)(rules, &roots, json_string_value(text),
							  json_string_length(text));
	strings_free(&roots.paths);
	free(roots.positions);
}

/* As far as the rules can tell, without a look at the skill's files. */
static const char *why_unverified(const struct rules *rules, const struct skill *skill)
{
	if (!verifies(rules))
		return NULL;
	if (rules->digests.state != LIVE_FILE_OK)
		return "the list of digests is not ok";
	if (!skill->position->leads_to_digest)
		return "the list of digests has none of its files; a relative path in it starts at its own directory";
	return NULL;
}

void set_skill_states(struct rules *rules)
{
	for (size_t i = 0; i < rules->skill_count; i++) {
		struct skill *skill = &rules->skills[i];
		struct decision decision;

		if (!skill->cause) {
			decide_position(rules->tree, skill->position, &decision);
			if (rule_is_carve_out(decision.rule))
				skill->cause = "a carve-out covers its root";
			else if (position_on_host(skill->position) == HOST_INACCESSIBLE)
				skill->cause = "the host does not let isoview reach its root";
		}
		if (skill->cause)
			skill->state = SKILL_REFUSED;
		else if (!position_exists(skill->position))
			skill->state = SKILL_MISSING;
		else if ((skill->cause = why_unverified(rules, skill)))
			skill->state = SKILL_UNVERIFIED;
	}
}

json_t *rules_skills_to_json(const struct rules *rules)
{
	static const char *const states[] = {"ok", "missing", "refused", "unverified"};
	json_t *skills = json_array();

	for (size_t i = 0; i < rules->skill_count; i++) {
		const struct skill *skill = &rules->skills[i];

		json_array_append_new(skills,
				      json_pack("{s:o, s:o, s:o, s:s, s:s*, s:o*}", "name", json_text(skill->name),
						"root", json_text(skill->root), "link", json_text(skill->link), "state",
						states[skill->state], "cause", skill->cause, "file",
						skill->file ? json_text(skill->file) : NULL));
	}
	return skills;
}
