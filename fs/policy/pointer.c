#include "policy/pointer.h"

#include "base/alloc.h"
#include "base/text.h"

bool pointer_is_valid(const char *pointer)
{
	for (const char *p = pointer; (p = strchr(p, '~')); p++)
		if (p[1] != '0' && p[1] != '1')
			return false;
	return *pointer == '/';
}

static char *unescape(const char *token, size_t length)
{
	char *key = xcalloc(length + 1, 1);

	for (size_t from = 0, to = 0; from < length; from++, to++) {
		key[to] = token[from];
		if (token[from] == '~' && token[++from] == '1')
			key[to] = '/';
	}
	return key;
}

/* `key` is that of `value`, or NULL if that is no member of an object. */
static void find(json_t *value, const char *key, const char *pointer, bool take_keys, json_t *found)
{
	_cleanup_free_ char *token = NULL;
	const char *rest, *member_key;
	uint64_t index;
	json_t *member;
	size_t i;

	if (!value || !*pointer) {
		if (value && take_keys && key)
			json_array_append_new(found, json_string(key));
		else if (!take_keys && json_is_string(value))
			json_array_append(found, value);
		return;
	}
	rest = strchrnul(++pointer, '/');
	token = unescape(pointer, (size_t)(rest - pointer));
	if (text_equal(token, "*")) {
		json_array_foreach (value, i, member)
			find(member, NULL, rest, take_keys, found);
		json_object_foreach (value, member_key, member)
			find(member, member_key, rest, take_keys, found);
	} else if (json_is_array(value) && text_to_number(token, SIZE_MAX, &index) == 0) {
		find(json_array_get(value, index), NULL, rest, take_keys, found);
	} else {
		find(json_object_get(value, token), token, rest, take_keys, found);
	}
}

void pointer_find_strings(json_t *value, const char *pointer, json_t *found)
{
	find(value, NULL, pointer, false, found);
}

void pointer_find_keys(json_t *value, const char *pointer, json_t *found)
{
	find(value, NULL, pointer, true, found);
}
