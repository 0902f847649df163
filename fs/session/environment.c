#include "session/environment.h"

#include "base/alloc.h"
#include "base/text.h"

static json_t *env_member(const json_t *policy, const char *key)
{
	return json_object_get(json_object_get(policy, "env"), key);
}

static bool is_kept(const json_t *policy, const char *name)
{
	static const char *const always[] = {"PATH", "HOME", "USER", "LOGNAME", "TERM", "TZ", "LANG"};
	const json_t *kept;
	size_t i;

	json_array_foreach (env_member(policy, "keep"), i, kept)
		if (text_equal(json_string_value(kept), name))
			return true;
	for (i = 0; i < COUNT_OF(always); i++)
		if (!strcmp(always[i], name))
			return true;
	return text_after(name, "LC_");
}

const char *environment_value(const json_t *policy, const char *name)
{
	const char *set = json_get_string(env_member(policy, "set"), name);

	return set || !is_kept(policy, name) ? set : getenv(name);
}

void environment_build(const json_t *policy, const char *session, struct strings *out)
{
	const char *key;
	json_t *value;

	strings_push(out, xasprintf("ISOVIEW_SESSION=%s", session));
	for (char **variable = environ; *variable; variable++) {
		_cleanup_free_ char *name = xstrndup(*variable, strcspn(*variable, "="));

		if (is_kept(policy, name) && !json_object_get(env_member(policy, "set"), name) &&
		    strcmp(name, "ISOVIEW_SESSION") != 0)
			strings_add(out, *variable);
	}
	json_object_foreach (env_member(policy, "set"), key, value)
		if (strcmp(key, "ISOVIEW_SESSION") != 0)
			strings_push(out, xasprintf("%s=%s", key, json_string_value(value)));
}
