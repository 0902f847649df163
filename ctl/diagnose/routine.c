#include "diagnose/routine.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"

static const char *const routine_json[] = {
#include "routine.inc"
};

static bool is_listed(const char *section, const char *path)
{
	static json_t *lists;
	const char *program;
	json_t *patterns, *pattern;
	size_t i;

	if (!lists && !(lists = json_loads(routine_json[0], 0, NULL)))
		alloc_fail();
	json_object_foreach (json_object_get(lists, section), program, patterns)
		json_array_foreach (patterns, i, pattern)
			if (fnmatch(json_string_value(pattern), path, 0) == 0)
				return true;
	return false;
}

enum probe_kind refusal_probe_kind(const json_t *refusal)
{
	const char *path = json_get_string(refusal, "path"), *rule = json_get_string(refusal, "rule");
	const char *reason = json_get_string(refusal, "reason");

	if (!path || !reason)
		return PROBE_NONE;
	if (text_equal(reason, "absent_rule"))
		return rule && text_after(rule, "base:") ? PROBE_SETTINGS : PROBE_NONE;
	if (text_equal(reason, "read_only"))
		return is_listed("writes", path) ? PROBE_SYSTEM : PROBE_NONE;
	if (!text_is_listed("no_grant reserved other_session", reason))
		return PROBE_NONE;
	if (is_listed("system", path))
		return PROBE_SYSTEM;
	return is_listed("settings", path) ? PROBE_SETTINGS : PROBE_NONE;
}

bool refusal_is_routine(const json_t *refusal)
{
	return refusal_probe_kind(refusal) != PROBE_NONE;
}

bool refusal_is_of_nothing(const json_t *refusal)
{
	const char *path = json_get_string(refusal, "path");
	struct stat st;

	/* The log spells a byte that is not UTF-8 as \xNN, so such a path cannot be looked up. */
	return path && !strstr(path, "\\x") && lstat(path, &st) < 0 && (errno == ENOENT || errno == ENOTDIR);
}

bool refusal_is_harmless(const json_t *refusal)
{
	return refusal_is_routine(refusal) && refusal_is_of_nothing(refusal);
}
