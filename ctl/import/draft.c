#include "import/draft.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/roots.h"
#include "policy/policy.h"

static const char *const tier_keys[] = {[TIER_WRITE] = "write", [TIER_READ] = "read", [TIER_DENY] = "deny"};

void draft_clear(struct draft *draft)
{
	for (size_t i = 0; i < draft->count; i++)
		spot_clear(&draft->rules[i].spot);
	free(draft->rules);
	strings_free(&draft->protected);
	json_decref(draft->notes);
}

void draft_note(struct draft *draft, const char *kind, const char *format, ...)
{
	_cleanup_buffer_ struct buffer text = {0};
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	json_array_append_new(draft->notes, json_pack("{s:s, s:o}", "kind", kind, "text", json_text(text.data)));
}

void draft_add(struct draft *draft, enum tier tier, const struct spot *spot, bool firm)
{
	draft->rules = array_grow(draft->rules, draft->count, sizeof(*draft->rules));
	draft->rules[draft->count++] = (struct draft_rule){tier, spot_from_pattern(spot->pattern), firm || !spot->path};
}

static bool outranks(const struct draft_rule *rule, const struct draft_rule *held)
{
	size_t depth = strlen(rule->spot.path), held_depth = strlen(held->spot.path);

	return depth != held_depth ? depth > held_depth : rule->tier > held->tier;
}

const struct draft_rule *draft_rule_at(const struct draft *draft, const char *path)
{
	const struct draft_rule *best = NULL;

	for (size_t i = 0; i < draft->count; i++) {
		const struct draft_rule *rule = &draft->rules[i];

		if (rule->tier == TIER_NONE || spot_relation(&rule->spot, path) != RELATION_COVERS)
			continue;
		if (rule->firm)
			return rule;
		if (!best || outranks(rule, best))
			best = rule;
	}
	return best;
}

enum tier draft_tier_at(const struct draft *draft, const char *path)
{
	const struct draft_rule *rule = draft_rule_at(draft, path);

	return rule ? rule->tier : TIER_NONE;
}

bool draft_may_write(const struct draft *draft, const struct spot *spot)
{
	if (spot->path)
		return draft_tier_at(draft, spot->path) == TIER_WRITE;
	for (size_t i = 0; i < draft->count; i++)
		if (draft->rules[i].tier == TIER_WRITE && spot_relation(spot, draft->rules[i].spot.path))
			return true;
	return false;
}

/* A link is protected as a name too, or the session could put a file in its place. */
static bool protect_name(struct draft *draft, const struct spot *spot)
{
	_cleanup_free_ char *spelled = pattern_unescape(spot->pattern);
	_cleanup_free_ char *parent = path_parent(spelled);
	_cleanup_free_ char *real_parent = root_resolve(parent);
	_cleanup_free_ char *name = path_join(real_parent, path_name(spelled));

	if (draft_tier_at(draft, name) != TIER_WRITE)
		return false;
	strings_push(&draft->protected, pattern_escape(name));
	return true;
}

bool draft_protect(struct draft *draft, const struct spot *spot)
{
	bool writable = draft_may_write(draft, spot);

	if (writable)
		strings_add(&draft->protected, spot->real);
	return (spot->path && protect_name(draft, spot)) || writable;
}

static char *abbreviate(const struct spot *home, const char *pattern)
{
	const char *const spellings[] = {home->pattern, home->real};

	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		if (spellings[i] && spellings[i][1] && path_covers(spellings[i], pattern))
			return xasprintf("~%s", pattern + strlen(spellings[i]));
	return xstrdup(pattern);
}

static void add_list(const struct draft *draft, const struct spot *home, enum tier tier, json_t *policy)
{
	_cleanup_strings_ struct strings list = {0};

	for (size_t i = 0; i < draft->count; i++)
		if (draft->rules[i].tier == tier)
			strings_push(&list, abbreviate(home, draft->rules[i].spot.pattern));
	for (size_t i = 0; tier == TIER_READ && i < draft->protected.count; i++)
		strings_push(&list, abbreviate(home, draft->protected.items[i]));
	strings_sort_unique(&list);
	if (list.count)
		json_object_set_new(policy, tier_keys[tier], json_from_strings(&list));
}

int draft_finish(const struct draft *draft, json_t **ret_policy)
{
	_cleanup_spot_ struct spot home = spot_from_path(draft->home, "");
	_cleanup_json_ json_t *policy = json_pack("{s:i}", "version", 1);
	_cleanup_json_ json_t *canonical = NULL;

	add_list(draft, &home, TIER_READ, policy);
	add_list(draft, &home, TIER_WRITE, policy);
	add_list(draft, &home, TIER_DENY, policy);
	if (draft->network)
		json_object_set_new(policy, "network", json_string("host"));
	if (policy_canonical(policy, &(struct pattern_origin){.home = draft->home}, &canonical, draft->err) < 0) {
		draft->err->code = ERR_IMPORT_INVALID;
		return error_prefix(draft->err, "the policy would not be valid");
	}
	*ret_policy = TAKE(policy);
	return 0;
}
