#include "diagnose/edit.h"

#include "base/text.h"

const char *edit_add_pattern(json_t *policy, const char *key, const char *pattern)
{
	json_t *entry = json_string(pattern);

	if (!json_object_get(policy, key))
		json_object_set_new(policy, key, json_array());
	json_array_append_new(json_object_get(policy, key), entry);
	return json_string_value(entry);
}

const char *edit_add_path(json_t *policy, const char *key, const char *path)
{
	_cleanup_free_ char *pattern = pattern_escape(path);
	_cleanup_error_ struct error unfit = {0};
	_cleanup_free_ char *canonical = NULL;

	if (!text_is_utf8(pattern) ||
	    pattern_parse(pattern, PATTERN_LITERAL, &(struct pattern_origin){0}, &canonical, &unfit) < 0)
		return NULL;
	return edit_add_pattern(policy, key, canonical);
}

json_t *edit_remove(json_t *policy, const char *key, const char *pattern, const char *session)
{
	json_t *list = json_object_get(policy, key), *entry;
	size_t i;

	json_array_foreach (list, i, entry) {
		_cleanup_free_ char *own = pattern_substitute(policy_entry_path(entry), session, session);

		if (!text_equal(own, pattern))
			continue;
		json_incref(entry);
		json_array_remove(list, i);
		if (!json_array_size(list))
			json_object_del(policy, key);
		return entry;
	}
	return NULL;
}
