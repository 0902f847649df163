#include "sandbox/environment.h"

#include "base/alloc.h"
#include "base/text.h"
#include "policy/env.h"

/* Adds the variables of "env.set" or "env.paths". */
static void add_given(const json_t *policy, const char *session, const char *key, struct strings *out)
{
	const char *name;
	json_t *given;

	json_object_foreach (policy_env_member(policy, key), name, given) {
		_cleanup_free_ char *value = policy_env_value(policy, session, name);

		if (strcmp(name, "ISOVIEW_SESSION") != 0)
			strings_push(out, xasprintf("%s=%s", name, value));
	}
}

void environment_build(const json_t *policy, const char *session, struct strings *out)
{
	strings_push(out, xasprintf("ISOVIEW_SESSION=%s", session));
	for (char **variable = environ; *variable; variable++) {
		_cleanup_free_ char *name = xstrndup(*variable, strcspn(*variable, "="));

		if (policy_env_keeps(policy, name) && !json_object_get(policy_env_member(policy, "set"), name) &&
		    !json_object_get(policy_env_member(policy, "paths"), name) && strcmp(name, "ISOVIEW_SESSION") != 0)
			strings_add(out, *variable);
	}
	add_given(policy, session, "set", out);
	add_given(policy, session, "paths", out);
}
