#include "import/draft.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/roots.h"
#include "policy/policy.h"

static const char *const policy_keys[] = {[DRAFT_WRITE] = "write", [DRAFT_READ] = "read", [DRAFT_DENY] = "deny"};

void draft_clear(struct draft *draft)
{
	for (size_t i = 0; i < draft->count; i++)
		location_clear(&draft->rules[i].location);
	free(draft->rules);
	strings_free(&draft->read_only);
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

void draft_add(struct draft *draft, enum draft_access access, const struct location *location, bool final)
{
	draft->rules = array_grow(draft->rules, draft->count, sizeof(*draft->rules));
	draft->rules[draft->count++] =
		(struct draft_rule){access, location_from_pattern(location->pattern), final || !location->path};
}

static bool is_stricter(enum draft_access a, enum draft_access b)
{
	return (a == DRAFT_DENY && b != DRAFT_DENY) || (a == DRAFT_READ && b == DRAFT_WRITE);
}

/* Both rules cover one path. As in a policy, the deeper wins, and at the same depth the stricter. */
static bool outranks(const struct draft_rule *rule, const struct draft_rule *best)
{
	size_t depth = strlen(rule->location.path), best_depth = strlen(best->location.path);

	return depth != best_depth ? depth > best_depth : is_stricter(rule->access, best->access);
}

const struct draft_rule *draft_rule_at(const struct draft *draft, const char *path)
{
	const struct draft_rule *best = NULL;

	for (size_t i = 0; i < draft->count; i++) {
		const struct draft_rule *rule = &draft->rules[i];

		if (rule->access == DRAFT_NONE || location_relation(&rule->location, path) != RELATION_COVERS)
			continue;
		if (rule->final)
			return rule;
		if (!best || outranks(rule, best))
			best = rule;
	}
	return best;
}

enum draft_access draft_access_at(const struct draft *draft, const char *path)
{
	const struct draft_rule *rule = draft_rule_at(draft, path);

	return rule ? rule->access : DRAFT_NONE;
}

bool draft_may_write(const struct draft *draft, const struct location *location)
{
	if (location->path)
		return draft_access_at(draft, location->path) == DRAFT_WRITE;
	for (size_t i = 0; i < draft->count; i++)
		if (draft->rules[i].access == DRAFT_WRITE && location_relation(location, draft->rules[i].location.path))
			return true;
	return false;
}

/* Makes a symlink itself read-only, not only its target. Otherwise the session could replace it with a file. */
static bool make_link_read_only(struct draft *draft, const struct location *location)
{
	_cleanup_free_ char *unescaped = pattern_unescape(location->pattern);
	_cleanup_free_ char *parent = path_parent(unescaped);
	_cleanup_free_ char *real_parent = root_resolve(parent);
	_cleanup_free_ char *name = path_join(real_parent, path_name(unescaped));

	if (draft_access_at(draft, name) != DRAFT_WRITE)
		return false;
	strings_push(&draft->read_only, pattern_escape(name));
	return true;
}

bool draft_make_read_only(struct draft *draft, const struct location *location)
{
	bool writable = draft_may_write(draft, location);

	if (writable)
		strings_add(&draft->read_only, location->resolved);
	return (location->path && make_link_read_only(draft, location)) || writable;
}

static char *abbreviate_home(const struct location *home, const char *pattern)
{
	const char *const spellings[] = {home->pattern, home->resolved};

	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		if (spellings[i] && spellings[i][1] && path_covers(spellings[i], pattern))
			return xasprintf("~%s", pattern + strlen(spellings[i]));
	return xstrdup(pattern);
}

static void add_list(const struct draft *draft, const struct location *home, enum draft_access access, json_t *policy)
{
	_cleanup_strings_ struct strings list = {0};

	for (size_t i = 0; i < draft->count; i++)
		if (draft->rules[i].access == access)
			strings_push(&list, abbreviate_home(home, draft->rules[i].location.pattern));
	for (size_t i = 0; access == DRAFT_READ && i < draft->read_only.count; i++)
		strings_push(&list, abbreviate_home(home, draft->read_only.items[i]));
	strings_sort_unique(&list);
	if (list.count)
		json_object_set_new(policy, policy_keys[access], json_from_strings(&list));
}

int draft_finish(const struct draft *draft, json_t **ret_policy)
{
	_cleanup_location_ struct location home = location_from_path(draft->home, "");
	_cleanup_json_ json_t *policy = json_pack("{s:i}", "version", 1);
	_cleanup_json_ json_t *canonical = NULL;

	add_list(draft, &home, DRAFT_READ, policy);
	add_list(draft, &home, DRAFT_WRITE, policy);
	add_list(draft, &home, DRAFT_DENY, policy);
	if (draft->network)
		json_object_set_new(policy, "network", json_string("host"));
	if (policy_canonical(policy, &(struct pattern_origin){.home = draft->home}, &canonical, draft->err) < 0) {
		draft->err->code = ERR_IMPORT_INVALID;
		return error_prefix(draft->err, "the policy would not be valid");
	}
	*ret_policy = TAKE(policy);
	return 0;
}
