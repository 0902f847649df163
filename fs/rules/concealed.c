/* Where "existence": "shown" would tell a session which other sessions, or which skills, there are. */
#include "base/alloc.h"
#include "base/text.h"
#include "rules/place.h"

static void conceal(struct rules *rules, const char *pattern)
{
	_cleanup_(resolution_clear) struct resolution resolution;

	resolve_pattern(rules, pattern, FOLLOW_ALL, &resolution);
	position_at_pattern(resolution.position, resolution.rest, true)->conceals = true;
}

/* The component that holds the id, with any other id and any suffix. */
static void conceal_other_sessions(struct rules *rules, const char *pattern)
{
	_cleanup_free_ char *other = pattern_substitute(pattern, PATTERN_OTHER_ID, PATTERN_ANY_ID);
	_cleanup_free_ char *component = NULL;
	const char *id = strstr(other, PATTERN_OTHER_ID);

	if (!id)
		return;
	/* Straight after the id, a `*` would match the session's own too, as a shorter id with a suffix. */
	component = xasprintf("%.*s%s", (int)(strchrnul(id, '/') - other), other, id[1] && id[1] != '/' ? "*" : "");
	conceal(rules, component);
}

/* Other strings, such as a JSON Pointer, can start with a slash too. */
static bool is_pattern(const char *text)
{
	_cleanup_error_ struct error ignored = {0};
	_cleanup_free_ char *parsed = NULL;

	return pattern_parse(text, PATTERN_CARVE_OUT, &(struct pattern_origin){0}, &parsed, &ignored) == 0 &&
	       !strcmp(parsed, text);
}

/* Every path of the policy that has ${session}, under whichever key. */
static void conceal_in(struct rules *rules, json_t *value)
{
	const char *key, *text = json_string_value(value);
	json_t *member;
	size_t i;

	if (text && *text == '/' && strstr(text, PATTERN_SESSION) && is_pattern(text))
		conceal_other_sessions(rules, text);
	json_array_foreach (value, i, member)
		conceal_in(rules, member);
	json_object_foreach (value, key, member)
		conceal_in(rules, member);
}

void place_concealed(struct rules *rules)
{
	json_t *root;
	size_t i;

	if (!rules->tree->shows_existence)
		return;
	conceal_in(rules, rules->spec.policy);
	json_array_foreach (json_object_get(json_object_get(rules->spec.policy, "skills"), "within"), i, root) {
		_cleanup_free_ char *own =
			pattern_substitute(json_string_value(root), rules->spec.session, rules->spec.session);
		_cleanup_free_ char *beneath = xasprintf("%s/*", own);

		conceal(rules, beneath);
	}
}
