#include "diagnose/tools.h"

#include <fnmatch.h>

static const char *const embedded[] = {
#include "tools.inc"
};

const json_t *tools_list(const char *key)
{
	static json_t *tools;

	if (!tools) {
		_cleanup_buffer_ struct buffer bytes = {0};
		struct json_fault fault;

		buffer_add(&bytes, embedded[0]);
		tools = json_read_forgiving(&bytes, 0, &fault);
	}
	return json_object_get(tools, key);
}

bool tools_match(const char *key, const char *text)
{
	const json_t *pattern;
	size_t i;

	json_array_foreach (tools_list(key), i, pattern)
		if (fnmatch(json_string_value(pattern), text, 0) == 0)
			return true;
	return false;
}
