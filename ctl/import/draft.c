#include "import/draft.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/policy.h"
#include "repository/real-path.h"

static const char *const policy_keys[] = {
	[DRAFT_WRITE] = "write", [DRAFT_READ] = "read", [DRAFT_DENY] = "deny", [DRAFT_SCRATCH] = "scratch"};

void draft_clear(struct draft *draft)
{
	for (size_t i = 0; i < draft->count; i++) {
		location_clear(&draft->rules[i].location);
		strings_free(&draft->rules[i].except);
	}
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
	draft->rules[draft->count++] = (struct draft_rule){access, location_from_pattern(location->pattern),
							   .final = final || !location->path};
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

		if (rule->access == DRAFT_NONE || location_relation(&rule->location, path) != RELATION_COVERS ||
		    strings_contain(&rule->except, path))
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

/* The file, if there is one, that stands where `path` needs a directory. */
static void find_file_on_the_way(const char *path, struct strings *found)
{
	_cleanup_free_ char *parent = path_parent(path);
	struct stat st;

	if (lstat(path, &st) == 0 || errno != ENOTDIR)
		return;
	if (lstat(parent, &st) == 0)
		strings_add(found, parent);
	else
		find_file_on_the_way(parent, found);
}

/* Otherwise the session could replace a link or a file on the way with a directory or a file of its own. */
static bool make_the_way_read_only(struct draft *draft, const struct location *location)
{
	_cleanup_free_ char *spelled = pattern_unescape(location->pattern);
	_cleanup_strings_ struct strings names = {0};
	_cleanup_free_ char *target = real_path("/", spelled, &names);
	size_t before = draft->read_only.count;

	find_file_on_the_way(target, &names);
	for (size_t i = 0; i < names.count; i++)
		if (draft_access_at(draft, names.items[i]) == DRAFT_WRITE)
			strings_push(&draft->read_only, pattern_escape(names.items[i]));
	return draft->read_only.count > before;
}

bool draft_make_read_only(struct draft *draft, const struct location *location)
{
	bool writable = draft_may_write(draft, location);

	if (writable)
		strings_add(&draft->read_only, location->resolved);
	return (location->path && make_the_way_read_only(draft, location)) || writable;
}

/* A policy cannot spell a control character or a byte that is not UTF-8, which a name on the host may hold. */
static char *widen_unspellable(const char *pattern)
{
	struct buffer out = {0};
	uint32_t character;
	bool in_run = false;

	for (const char *p = pattern; *p;) {
		size_t length = iscntrl((unsigned char)*p) ? 0 : text_decode(p, &character);

		if (length)
			buffer_append(&out, p, length);
		else if (!in_run)
			buffer_add_char(&out, '*');
		in_run = !length;
		p += length ? length : 1;
	}
	return buffer_take(&out);
}

static char *abbreviate_home(const struct location *home, const char *pattern)
{
	const char *const spellings[] = {home->pattern, home->resolved};

	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		if (spellings[i] && spellings[i][1] && path_covers(spellings[i], pattern))
			return xasprintf("~%s", pattern + strlen(spellings[i]));
	return xstrdup(pattern);
}

static char *spell_restriction(const struct location *home, const char *pattern)
{
	_cleanup_free_ char *short_form = abbreviate_home(home, pattern);

	return widen_unspellable(short_form);
}

static json_t *entry_with_exceptions(const struct location *home, const struct draft_rule *rule)
{
	_cleanup_free_ char *path = spell_restriction(home, rule->location.pattern);
	_cleanup_strings_ struct strings except = {0};

	for (size_t i = 0; i < rule->except.count; i++) {
		_cleanup_free_ char *pattern = pattern_escape(rule->except.items[i]);

		strings_push(&except, abbreviate_home(home, pattern));
	}
	return json_pack("{s:s, s:o}", "path", path, "except", json_from_strings(&except));
}

static void add_list(const struct draft *draft, const struct location *home, const char *key, json_t *policy)
{
	_cleanup_strings_ struct strings plain = {0};
	_cleanup_json_ json_t *with_exceptions = json_array();
	_cleanup_json_ json_t *list = NULL;

	for (size_t i = 0; i < draft->count; i++) {
		const struct draft_rule *rule = &draft->rules[i];

		if (!text_equal(key, rule->absent ? "absent" : policy_keys[rule->access]))
			continue;
		if (rule->except.count)
			json_array_append_new(with_exceptions, entry_with_exceptions(home, rule));
		else if (rule->access == DRAFT_DENY)
			strings_push(&plain, spell_restriction(home, rule->location.pattern));
		else
			strings_push(&plain, abbreviate_home(home, rule->location.pattern));
	}
	for (size_t i = 0; text_equal(key, "read") && i < draft->read_only.count; i++)
		strings_push(&plain, spell_restriction(home, draft->read_only.items[i]));
	strings_sort_unique(&plain);
	list = json_from_strings(&plain);
	json_array_extend(list, with_exceptions);
	if (json_array_size(list))
		json_object_set(policy, key, list);
}

int draft_finish(const struct draft *draft, json_t **ret_policy)
{
	_cleanup_location_ struct location home = location_from_path(draft->home, "");
	_cleanup_json_ json_t *policy = json_pack("{s:i}", "version", 1);
	_cleanup_json_ json_t *canonical = NULL;

	add_list(draft, &home, "read", policy);
	add_list(draft, &home, "write", policy);
	add_list(draft, &home, "deny", policy);
	add_list(draft, &home, "absent", policy);
	add_list(draft, &home, "scratch", policy);
	if (draft->network)
		json_object_set_new(policy, "network", json_string("host"));
	if (policy_canonical(policy, &(struct pattern_origin){.home = draft->home}, &canonical, draft->err) < 0) {
		draft->err->code = ERR_IMPORT_INVALID;
		return error_prefix(draft->err, "the policy would not be valid");
	}
	*ret_policy = TAKE(policy);
	return 0;
}
