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

/*
 * To expire reflogs or worktrees, gc would write to other worktrees' records, and it stops when it cannot. In the
 * background it would be killed with the sandbox, and leave its locks behind. Not GIT_CONFIG_COUNT: programs that
 * withhold variables named *KEY* from their commands would leave half of that, and git would not start.
 */
const char *environment_git_settings(const json_t *policy)
{
	if (!json_object_get(policy, "repository"))
		return NULL;
	return "'gc.reflogExpire=never' 'gc.reflogExpireUnreachable=never' 'gc.worktreePruneExpire=never' "
	       "'gc.autoDetach=false' 'maintenance.autoDetach=false'";
}

static void add_git_settings(const json_t *policy, struct strings *out)
{
	const char *settings = environment_git_settings(policy);

	if (!settings)
		return;
	for (size_t i = 0; i < out->count; i++) {
		_cleanup_free_ char *old = text_after(out->items[i], GIT_SETTINGS "=") ? out->items[i] : NULL;
		const char *given = old ? strchr(old, '=') + 1 : NULL;

		if (old) {
			out->items[i] = xasprintf(GIT_SETTINGS "=%s%s%s", settings, *given ? " " : "", given);
			return;
		}
	}
	strings_push(out, xasprintf(GIT_SETTINGS "=%s", settings));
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
	add_git_settings(policy, out);
}
