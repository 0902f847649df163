#include "sandbox/environment.h"

#include "base/alloc.h"
#include "base/text.h"
#include "policy/env.h"

void environment_build(const json_t *policy, const char *session, struct strings *out)
{
	const char *key;
	json_t *value;

	strings_push(out, xasprintf("ISOVIEW_SESSION=%s", session));
	for (char **variable = environ; *variable; variable++) {
		_cleanup_free_ char *name = xstrndup(*variable, strcspn(*variable, "="));

		if (policy_env_keeps(policy, name) && !json_object_get(policy_env_member(policy, "set"), name) &&
		    strcmp(name, "ISOVIEW_SESSION") != 0)
			strings_add(out, *variable);
	}
	json_object_foreach (policy_env_member(policy, "set"), key, value)
		if (strcmp(key, "ISOVIEW_SESSION") != 0)
			strings_push(out, xasprintf("%s=%s", key, json_string_value(value)));
}
