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

static json_t *member_at(json_t *value, const char *token, size_t length)
{
	_cleanup_free_ char *key = xcalloc(length + 1, 1);
	uint64_t index;

	for (size_t from = 0, to = 0; from < length; from++, to++) {
		key[to] = token[from];
		if (token[from] == '~' && token[++from] == '1')
			key[to] = '/';
	}
	if (json_is_array(value) && text_to_number(key, SIZE_MAX, &index) == 0)
		return json_array_get(value, index);
	return json_object_get(value, key);
}

void pointer_find_strings(json_t *value, const char *pointer, json_t *found)
{
	const char *rest, *key;
	json_t *member;
	size_t i;

	if (!value || !*pointer) {
		if (json_is_string(value))
			json_array_append(found, value);
		return;
	}
	rest = strchrnul(++pointer, '/');
	if (*pointer != '*' || rest != pointer + 1) {
		pointer_find_strings(member_at(value, pointer, (size_t)(rest - pointer)), rest, found);
		return;
	}
	json_array_foreach (value, i, member)
		pointer_find_strings(member, rest, found);
	json_object_foreach (value, key, member)
		pointer_find_strings(member, rest, found);
}
