#include "policy/env.h"

#include "base/alloc.h"
#include "base/text.h"
#include "policy/pattern.h"

json_t *policy_env_member(const json_t *policy, const char *key)
{
	return json_object_get(json_object_get(policy, "env"), key);
}

bool policy_env_keeps(const json_t *policy, const char *name)
{
	static const char *const always[] = {"PATH", "HOME", "USER", "LOGNAME", "TERM", "TZ", "LANG"};
	const json_t *kept;
	size_t i;

	json_array_foreach (policy_env_member(policy, "keep"), i, kept)
		if (text_equal(json_string_value(kept), name))
			return true;
	for (i = 0; i < COUNT_OF(always); i++)
		if (!strcmp(always[i], name))
			return true;
	return text_after(name, "LC_");
}

char *policy_env_value(const json_t *policy, const char *session, const char *name)
{
	const char *path = json_get_string(policy_env_member(policy, "paths"), name);
	const char *value = json_get_string(policy_env_member(policy, "set"), name);

	if (path)
		return pattern_path(path, session);
	if (!value && policy_env_keeps(policy, name))
		value = getenv(name);
	return value ? xstrdup(value) : NULL;
}
