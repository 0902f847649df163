/* Applying a list of rules to a JSON value. */
#include "base/alloc.h"
#include "base/text.h"
#include "support/mask.h"

#define WITHHELD "(withheld)"

static enum mask_kind kind_of(const struct mask_rule *rules, const char *field)
{
	if (!*field)
		return MASK_FIELDS;
	while (rules->fields && !text_is_listed(rules->fields, field))
		rules++;
	return rules->kind;
}

static bool is_errno_text(const char *text)
{
	for (int number = 1; number <= EHWPOISON; number++)
		if (text_equal(strerrordesc_np(number), text))
			return true;
	return false;
}

static char *mask_rule_text(struct mask *mask, const char *rule)
{
	size_t key = strspn(rule, "abcdefghijklmnopqrstuvwxyz_.");
	const char *pattern = text_after(rule + key, ": ");
	_cleanup_free_ char *masked = mask_path(mask, pattern ? pattern : rule, false);

	return pattern ? xasprintf("%.*s: %s", (int)key, rule, masked) : TAKE(masked);
}

static char *mask_string(struct mask *mask, enum mask_kind kind, const char *text)
{
	switch (kind) {
	case MASK_PUBLIC:
		return xstrdup(text);
	case MASK_NAME:
		return mask_name(mask, text);
	case MASK_PATH:
	case MASK_ENTRY:
		return mask_path(mask, text, false);
	case MASK_RULE:
		return mask_rule_text(mask, text);
	case MASK_MESSAGE:
	case MASK_MESSAGE_NO_IDS:
		return mask_message(mask, text, kind == MASK_MESSAGE);
	case MASK_ERRNO_TEXT:
		return xstrdup(is_errno_text(text) ? text : WITHHELD);
	default:
		return xstrdup(mask_token(mask, text));
	}
}

static json_t *mask_field(struct mask *mask, const struct mask_rule *rules, const char *field, json_t *value)
{
	enum mask_kind kind = kind_of(rules, field);
	json_t *copy, *member;
	const char *key;
	size_t i;

	if (kind == MASK_WITHHELD)
		return json_string(WITHHELD);
	if (json_is_string(value)) {
		_cleanup_free_ char *text = mask_string(mask, kind, json_string_value(value));

		return json_text(text);
	}
	if (!json_is_array(value) && !json_is_object(value))
		return json_incref(value);
	copy = json_is_array(value) ? json_array() : json_object();
	json_array_foreach (value, i, member)
		json_array_append_new(copy, mask_field(mask, rules, field, member));
	json_object_foreach (value, key, member) {
		bool own = kind == MASK_FIELDS || kind == MASK_ENTRY || kind == MASK_PUBLIC;
		_cleanup_free_ char *inner = xasprintf("%s%s%s", field, *field ? "." : "", own ? key : "*");
		_cleanup_free_ char *shown = mask_string(mask,
							 own                ? MASK_PUBLIC
							 : kind == MASK_MAP ? MASK_NAME
									    : MASK_UNKNOWN,
							 key);

		json_object_set_new(copy, shown, mask_field(mask, rules, inner, member));
	}
	return copy;
}

json_t *mask_json(struct mask *mask, const struct mask_rule *rules, json_t *value)
{
	return mask_field(mask, rules, "", value);
}
