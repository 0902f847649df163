#include "policy/handoff.h"

#include <regex.h>

#include "base/alloc.h"
#include "base/text.h"

static json_t *read_ref(struct policy_parser *parser, _unused_ const struct field *field, json_t *value)
{
	if (!json_is_string(value) || !text_after(json_string_value(value), "refs/"))
		return field_invalid(parser, "must be the full name of a ref, such as \"refs/heads/fix\"");
	return json_incref(value);
}

/* A pattern relative to the repository's root. The root itself is ".". */
static json_t *read_tree_path(struct policy_parser *parser, _unused_ const struct field *field, json_t *value)
{
	const char *text = json_is_string(value) ? json_string_value(value) : "";
	_cleanup_free_ char *between_slashes = xasprintf("/%s/", text);
	_cleanup_json_ json_t *rooted = json_sprintf("/%s", text);
	_cleanup_json_ json_t *pattern = NULL;

	if (*text && *text != '/' && *text != ' ' && !strstr(between_slashes, "/../") &&
	    !strstr(between_slashes, "/~/") && !strstr(text, "$HOME") && !strstr(text, "${HOME}") &&
	    !strstr(text, "${cwd}")) {
		pattern = field_path(parser, &(struct field){.pattern = PATTERN_CARVE_OUT}, rooted);
		if (!pattern)
			return NULL;
		text = json_string_value(pattern) + 1;
		return json_sprintf("%s%s", *text == ' ' ? "./" : "", *text ? text : ".");
	}
	return field_invalid(parser, "\"%.200s\" is not a path relative to the repository's root, such as \"src\"",
			     text);
}

static json_t *read_max_added_bytes(struct policy_parser *parser, const struct field *field, json_t *value)
{
	return json_integer_value(value) == HANDOFF_DEFAULT_BYTES ? json_null() : field_count(parser, field, value);
}

static json_t *read_regex(struct policy_parser *parser, const struct field *field, json_t *value)
{
	char why[200];
	regex_t compiled;
	int r;

	if (!json_is_string(value))
		return field_string(parser, field, value);
	r = regcomp(&compiled, json_string_value(value), REG_EXTENDED | REG_NOSUB);
	if (r != 0) {
		regerror(r, &compiled, why, sizeof(why));
		return field_invalid(parser, "is not an extended regular expression: %s", why);
	}
	regfree(&compiled);
	return json_string_length(value) ? json_incref(value) : json_null();
}

const struct field handoff_fields[] = {
	{"dir", field_path, .required = true},
	{"repo", field_path, .required = true},
	{"ref", read_ref, .required = true},
	{"allow", field_list, .required = true, .element = read_tree_path},
	{"refuse", field_list, .element = read_tree_path},
	{"max_files", field_count},
	{"max_added_lines", field_count},
	{"max_added_bytes", read_max_added_bytes},
	{"message_pattern", read_regex},
	{0},
};
