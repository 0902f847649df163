#include "policy/fields.h"

#include "base/alloc.h"
#include "base/text.h"

static const struct field *find_member(struct policy_parser *parser, const struct field *members, const char *key)
{
	const char *known[32] = {0}, *near;

	for (size_t i = 0; members[i].key; i++) {
		if (!strcmp(members[i].key, key))
			return &members[i];
		known[i] = members[i].key;
	}
	near = text_near(key, known);
	if (near) {
		error_set(parser->err, ERR_POLICY_INVALID, "unknown key \"%.100s\"; did you mean \"%s\"?", key, near);
		error_record_hint(parser->err, "the nearest known key is \"%s\"; isoview-policy(5) describes them all",
				  near);
	} else {
		error_set(parser->err, ERR_POLICY_INVALID, "unknown key \"%.100s\"", key);
		error_record_hint(parser->err, "remove it; isoview-policy(5) describes every key");
	}
	error_detail(parser->err, "key", json_text(key));
	parser->key_unknown = true;
	return NULL;
}

json_t *field_blame(struct policy_parser *parser, const char *key)
{
	const char *inner = json_get_string(parser->err->details, "key");

	error_record_prefix(parser->err, "%s", key);
	if (!parser->key_unknown)
		error_detail(parser->err, "key", inner ? json_sprintf("%s.%s", key, inner) : json_string(key));
	return NULL;
}

static json_t *report_missing(struct policy_parser *parser, const char *key, bool empty)
{
	error_set(parser->err, ERR_POLICY_INVALID, "\"%s\" is required%s", key, empty ? ", and is empty" : "");
	error_detail(parser->err, "key", json_string(key));
	return NULL;
}

json_t *field_object(struct policy_parser *parser, const struct field *field, json_t *value)
{
	_cleanup_json_ json_t *result = json_object();
	const char *key;
	json_t *given;

	if (!json_is_object(value))
		return field_invalid(parser, "must be an object, as in {\"%s\": ...}", field->members->key);
	json_object_foreach (value, key, given)
		if (!find_member(parser, field->members, key))
			return NULL;
	for (const struct field *member = field->members; member->key; member++) {
		json_t *read;

		given = json_object_get(value, member->key);
		read = given ? member->read(parser, member, given) : json_null();
		if (!read)
			return field_blame(parser, member->key);
		if (!json_is_null(read))
			json_object_set_new(result, member->key, read);
		else if (parser->partial && given)
			json_object_set(result, member->key, given);
		else if (member->required && !parser->partial)
			return report_missing(parser, member->key, given);
	}
	return json_object_size(result) || parser->partial ? TAKE(result) : json_null();
}

json_t *field_sorted(const json_t *list)
{
	_cleanup_json_ json_t *by_text = json_object();
	_cleanup_strings_ struct strings texts = {0};
	json_t *element, *sorted;
	size_t i;

	json_array_foreach (list, i, element) {
		struct buffer text = {0};

		json_print(&text, element, JSON_COMPACT | JSON_SORT_KEYS);
		json_object_set(by_text, buffer_text(&text), element);
		strings_push(&texts, buffer_take(&text));
	}
	strings_sort_unique(&texts);
	sorted = texts.count ? json_array() : json_null();
	for (i = 0; i < texts.count; i++)
		json_array_append(sorted, json_object_get(by_text, texts.items[i]));
	return sorted;
}

json_t *field_list(struct policy_parser *parser, const struct field *field, json_t *value)
{
	_cleanup_json_ json_t *elements = json_is_array(value) ? json_incref(value) : json_pack("[O]", value);
	_cleanup_json_ json_t *list = json_array();
	bool partial = parser->partial;
	json_t *element;
	size_t i;

	/* Elements are never merged, so each is complete in its layer. */
	parser->partial = false;
	json_array_foreach (elements, i, element) {
		json_t *read = field->element(parser, field, element);

		if (!read)
			return NULL;
		json_array_append_new(list, read);
	}
	parser->partial = partial;
	return partial ? TAKE(list) : field_sorted(list);
}

json_t *field_string(struct policy_parser *parser, _unused_ const struct field *field, json_t *value)
{
	return json_is_string(value) ? json_incref(value) : field_invalid(parser, "must be a string");
}

json_t *field_path(struct policy_parser *parser, const struct field *field, json_t *value)
{
	_cleanup_free_ char *pattern = NULL;

	if (json_object_get(value, "native"))
		return field_invalid(parser, "a path must be a string; only \"read\" and \"private\" take \"native\"");
	if (!json_is_string(value))
		return field_invalid(parser, "a path must be a string");
	if (++parser->rule_count > POLICY_RULE_LIMIT) {
		error_set(parser->err, ERR_POLICY_INVALID, "the policy is over the limit of 50,000 rules");
		error_hint(parser->err, "grant a directory or a pattern in place of many files");
		return NULL;
	}
	if (!parser->origin)
		return json_incref(value);
	if (pattern_parse(json_string_value(value), field->pattern, parser->origin, &pattern, parser->err) < 0) {
		error_prefix(parser->err, "\"%.200s\"", json_string_value(value));
		return NULL;
	}
	return json_string(pattern);
}

json_t *field_choice(struct policy_parser *parser, const struct field *field, json_t *value)
{
	_cleanup_buffer_ struct buffer known = {0};

	for (size_t i = 0; field->choices[i]; i++) {
		if (text_equal(json_string_value(value), field->choices[i]))
			return i || field->required ? json_incref(value) : json_null();
		buffer_printf(&known, "%s\"%s\"", !i ? "" : field->choices[i + 1] ? ", " : " or ", field->choices[i]);
	}
	if (json_is_string(value))
		return field_invalid(parser, "must be %s, not \"%.100s\"", known.data, json_string_value(value));
	return field_invalid(parser, "must be %s", known.data);
}

json_t *field_flag(struct policy_parser *parser, _unused_ const struct field *field, json_t *value)
{
	if (!json_is_boolean(value))
		return field_invalid(parser, "must be true or false, without quotes");
	return json_is_true(value) ? json_true() : json_null();
}

json_t *field_count(struct policy_parser *parser, _unused_ const struct field *field, json_t *value)
{
	if (!json_is_integer(value) || json_integer_value(value) < 0)
		return field_invalid(parser, "must be a whole number, 0 or more");
	return json_incref(value);
}
