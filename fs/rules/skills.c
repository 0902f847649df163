/* The grants that a manifest asks for, and the limits on them. */
#include <limits.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/place.h"

struct roots {
	struct position **positions;
	size_t count;
};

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
		MARK_UPWARDS(resolution.position, leads_to_within);
		for (size_t k = 0; k < resolution.link_count; k++)
			MARK_UPWARDS(resolution.links[k].position, leads_to_within);
	}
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
	if (resolution.blocked)
		return "its root goes through a link that a session could have written, or leads nowhere";
	root = skill_find_within(roots->positions, roots->count, resolution.position);
	if (!root)
		return "with links resolved, its root is not beneath a \"within\" directory";
	model.within_depth = root->depth;
	skill->position = resolution.position;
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

void place_skills(struct rules *rules)
{
	struct roots roots = {0};
	json_t *root;
	size_t i;

	resolve_roots(rules, &roots);
	rules->skill_count = json_array_size(rules->manifest.roots);
	rules->skills = xcalloc(rules->skill_count, sizeof(*rules->skills));
	json_array_foreach (rules->manifest.roots, i, root) {
		struct skill *skill = &rules->skills[i];

		skill->root = json_string_value(root);
		skill->name = last_component(skill->root);
		skill->cause = place_skill(rules, &roots, skill, json_string_length(root));
	}
	free(roots.positions);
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
		else
			skill->state = position_exists(skill->position) ? SKILL_OK : SKILL_MISSING;
	}
}

json_t *rules_skills_to_json(const struct rules *rules)
{
	static const char *const states[] = {"ok", "missing", "refused"};
	json_t *skills = json_array();

	for (size_t i = 0; i < rules->skill_count; i++) {
		const struct skill *skill = &rules->skills[i];

		json_array_append_new(skills, json_pack("{s:o, s:o, s:s, s:s*}", "name", json_text(skill->name), "root",
							json_text(skill->root), "state", states[skill->state], "cause",
							skill->cause));
	}
	return skills;
}
