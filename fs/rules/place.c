#include "rules/place.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"

static void mark_restriction(const struct rule *rule, struct position *end)
{
	if (rule->kind == RULE_EXCEPTION)
		MARK_UPWARDS(end->parent, leads_to_exception);
	else if (rule_restricts(rule))
		MARK_UPWARDS(end->parent, leads_to_restriction);
}

static void mark_absent(const struct rule *rule, struct position *end)
{
	struct position *last = end->parent;

	if (rule->kind != RULE_ABSENT || rule->opens_no_passage)
		return;
	/* Only as far as the first `**`: beyond it, every directory on the host would be a passage. */
	for (struct position *at = end; at->parent; at = at->parent)
		if (at->parent->any_depth == at)
			last = at->parent;
	MARK_UPWARDS(last, leads_to_absent);
}

/* A carve-out also stands at each link that its path goes through, in case the link turns into a directory. */
static void place_at_links(struct rules *rules, const struct rule *rule, const struct resolution *resolution)
{
	for (size_t i = 0; i < resolution->link_count; i++) {
		const struct passed_link *link = &resolution->links[i];
		struct decision decision;
		struct position *end;

		if (rule->from_base_profile) {
			decide_position(rules->tree, link->position, &decision);
			if (decision_may_read(&decision))
				continue;
		} else {
			link->position->link_to_carve_out = true;
			mark_restriction(rule, link->position);
		}
		end = position_at_pattern(position_at_path(link->position, link->rest), resolution->rest, true);
		position_add_rule(end, rule);
		mark_restriction(rule, end);
		mark_absent(rule, end);
	}
}

struct placed *place_resolved(struct rules *rules, struct rule *rule, struct resolution *resolution)
{
	struct position *end = position_at_pattern(resolution->position, resolution->rest,
						   rule_is_carve_out(rule) || rule->kind == RULE_EXCEPTION);

	rule->end = end;
	position_add_rule(end, rule);
	mark_restriction(rule, end);
	if (rule_is_carve_out(rule))
		place_at_links(rules, rule, resolution);
	rules->placed = array_grow(rules->placed, rules->placed_count, sizeof(*rules->placed));
	rules->placed[rules->placed_count] = (struct placed){rule, *resolution, end};
	*resolution = (struct resolution){0};
	return &rules->placed[rules->placed_count++];
}

struct placed *place_pattern(struct rules *rules, const struct rule *model, const char *spelling, const char *pattern)
{
	struct rule *rule = tree_new_rule(rules->tree, model, spelling);
	struct resolution resolution;

	rule->has_wildcard = pattern_has_wildcard(pattern);
	resolve_pattern(rules, pattern, rule_is_carve_out(rule) ? FOLLOW_ALL : FOLLOW_TRUSTED, &resolution);
	return place_resolved(rules, rule, &resolution);
}

struct rule *place_unresolved(struct rules *rules, const struct rule *model, const char *path)
{
	struct rule *rule = tree_new_rule(rules->tree, model, path);
	struct resolution resolution = {.position = position_at_path(&rules->tree->root, path), .rest = xstrdup("")};

	resolution.position->reserved = resolution.position->reserved || rule_is_final(rule);
	place_resolved(rules, rule, &resolution);
	return rule;
}

void place_native(struct rules *rules, const struct placed *placed, bool writable, bool unfiltered)
{
	rules->natives = array_grow(rules->natives, rules->native_count, sizeof(*rules->natives));
	rules->natives[rules->native_count++] = (struct native){placed->rule, placed->end, placed->end,
								writable,     unfiltered,  placed->resolution.blocked};
}

void place_bind_source(struct rules *rules, struct rule *rule, const char *from)
{
	struct native *bind = &rules->natives[rules->native_count - 1];

	if (from) {
		_cleanup_free_ char *own = pattern_substitute(from, rules->spec.session, rules->spec.session);
		_cleanup_(resolution_clear) struct resolution resolution;

		resolve_pattern(rules, own, FOLLOW_TRUSTED, &resolution);
		bind->source = resolution.position;
		bind->blocked = bind->blocked || resolution.blocked;
	}
	rule->source = bind->source;
	rule->binds_cpu_topology = !bind->writable && position_is_cpu_topology(bind->position);
}

static bool alias_link(struct rules *rules, const struct position *link)
{
	_cleanup_free_ char *path = position_path(link);
	_cleanup_(resolution_clear) struct resolution target;
	struct decision decision;
	bool added = false;

	resolve_path(rules, path, FOLLOW_TRUSTED, &target);
	decide_position(rules->tree, link, &decision);
	for (unsigned i = 0; i < decision.active_count; i++) {
		struct position *at = target.position;
		bool known = !decision.active[i]->carve_out || decision.active[i] == rules->tree->root.any_depth;

		for (size_t k = 0; k < at->alias_count; k++)
			known = known || at->aliases[k] == decision.active[i];
		if (known)
			continue;
		at->aliases = array_grow(at->aliases, at->alias_count, sizeof(const struct position *));
		at->aliases[at->alias_count++] = decision.active[i];
		MARK_UPWARDS(at, leads_to_restriction);
		added = true;
	}
	return added;
}

static void find_links(struct position *directory, struct position ***links, size_t *count)
{
	for (struct position *child = directory->names; child; child = child->sibling) {
		if (child->host == HOST_LINK) {
			*links = array_grow(*links, *count, sizeof(struct position *));
			(*links)[(*count)++] = child;
		} else if (child->children_probed) {
			find_links(child, links, count);
		}
	}
}

void place_aliases(struct rules *rules)
{
	_cleanup_free_ struct position **links = NULL;
	size_t count = 0;

	find_links(&rules->tree->root, &links, &count);
	/* One link's aliases can reach another link beneath its target. */
	for (bool added = true; added;) {
		added = false;
		for (size_t i = 0; i < count; i++)
			added = alias_link(rules, links[i]) || added;
	}
}

static void mark_links(const struct resolution *resolution)
{
	for (size_t i = 0; i < resolution->link_count; i++) {
		resolution->links[i].position->link_to_grant = true;
		MARK_UPWARDS(resolution->links[i].position, leads_to_grant);
	}
}

/* Whether a bind serves the path of this grant in its place. */
static bool is_served_by_bind(const struct rules *rules, const struct placed *placed)
{
	struct decision decision;

	decide_position(rules->tree, placed->resolution.position, &decision);
	return rule_grants_read(placed->rule) && rule_is(decision.rule, RULE_BIND);
}

static void mark_grant(const struct placed *placed)
{
	const struct resolution *resolution = &placed->resolution;
	const struct rule *rule = placed->rule;
	/* A name that is private only if it is new leads nowhere itself, but its directory lists it. */
	struct position *end = rule->only_new && placed->end->parent ? placed->end->parent : placed->end;

	MARK_UPWARDS(end->literal ? end : resolution->position, leads_to_grant);
	for (struct position *at = end; at->parent && !at->literal; at = at->parent)
		at->parent->leads_to_pattern_grant = true;
	mark_links(resolution);
	if (rule->kind == RULE_WRITE && !rule->has_wildcard)
		MARK_UPWARDS(placed->end, leads_to_write);
	if (rule->kind == RULE_PRIVATE && placed->end->parent) {
		placed->end->parent->has_private_child = true;
		MARK_UPWARDS(end->literal ? end : resolution->position, leads_to_private);
	}
	if (rule_is_native(rule))
		MARK_UPWARDS(placed->end, leads_to_mount);
}

void place_marks(struct rules *rules)
{
	for (size_t i = 0; i < rules->placed_count; i++) {
		const struct placed *placed = &rules->placed[i];

		if (placed->rule->kind == RULE_RESERVED || placed->rule->kind == RULE_DENY ||
		    placed->rule->kind == RULE_EXCEPTION)
			continue;
		placed->rule->overruled = !rule_can_win(rules->tree, placed->rule, placed->resolution.position);
		/* With /usr bound, /bin and /lib64 must still lead there. */
		if (placed->rule->overruled && is_served_by_bind(rules, placed))
			mark_links(&placed->resolution);
		if (placed->rule->overruled)
			continue;
		if (placed->rule->kind == RULE_ABSENT)
			mark_absent(placed->rule, placed->end);
		else
			mark_grant(placed);
	}
}

struct placed *place_for_session(struct rules *rules, const struct rule *model, const char *pattern)
{
	_cleanup_free_ char *own = pattern_substitute(pattern, rules->spec.session, rules->spec.session);
	struct placed *placed = place_pattern(rules, model, own, own);

	if (pattern_has_session(pattern) && !rule_is_carve_out(model))
		place_check_own_spelling(rules, placed);
	return placed;
}

void temporary_name_patterns(const struct position *file, struct strings *out)
{
	_cleanup_free_ char *path = position_path(file);
	_cleanup_free_ char *pattern = pattern_escape(path);
	const char *name = path_name(pattern);

	strings_push(out, xasprintf("%s?*", pattern));
	strings_push(out, xasprintf("%.*s.%s*", (int)(name - pattern), pattern, name));
}
