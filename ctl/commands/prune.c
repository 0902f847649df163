#include "store/prune.h"
#include "base/alloc.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "generation/logs.h"
#include "server/session-dir.h"
#include "session/private-dir.h"
#include "session/record-dir.h"

/* Returns milliseconds, or a negative value. A unit is required: a wrong guess could delete too much. */
static int64_t parse_age(const char *text)
{
	static const struct {
		const char *unit;
		int64_t seconds;
	} units[] = {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}, {"w", 604800}};
	size_t digits = strspn(text, "0123456789");
	_cleanup_free_ char *count = xstrndup(text, digits);
	uint64_t number;

	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (text_equal(text + digits, units[i].unit) && text_to_number(count, INT32_MAX, &number) == 0)
			return (int64_t)number * units[i].seconds * 1000;
	return -1;
}

static int prune_sessions(struct call *call)
{
	const char *given = call_option(call, "older-than");
	bool dry_run = call_option(call, "dry-run");
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_json_ json_t *sessions = NULL;
	int64_t age_ms = parse_age(given);
	const json_t *session;
	size_t i;

	if (age_ms < 0)
		return call_usage(call, "\"%s\" is not an age; use a whole number and s, m, h, d or w, as in 30d",
				  given);
	if (registry_open(&registry, &call->err) < 0 ||
	    store_prune(registry.store, age_ms, dry_run, &sessions, &call->err) < 0)
		return -1;
	json_array_foreach (dry_run ? NULL : sessions, i, session)
		if (logs_forget(&registry, json_get_string(session, "session"), &call->err) < 0 ||
		    private_dir_remove(registry.dirs.state_dir, json_get_string(session, "session"), &call->err) < 0 ||
		    record_dir_remove(registry.dirs.state_dir, json_get_string(session, "session"), &call->err) < 0)
			return -1;
	if (!dry_run)
		session_dir_sweep(registry.dirs.runtime_dir);
	if (call->json)
		return output_json(json_pack("{s:O, s:b}", "pruned", sessions, "dry_run", dry_run));
	json_array_foreach (sessions, i, session)
		output_line(stdout, "%s %s", dry_run ? "would forget" : "forgot", json_get_string(session, "session"));
	if (!json_array_size(sessions))
		output_line(stdout, "nothing to forget");
	return 0;
}

const struct command command_prune = {
	.name = "prune",
	.usage = "--older-than AGE [--dry-run]",
	.summary = "Forget sessions that were closed long ago",
	.details = "Their logs, generations, private files and records go with them. A session that is open or dead "
		   "stays,\n"
		   "and so does one whose generation has not ended; close or stop it first.",
	.flags = (const struct flag[]){{"older-than", 0, "AGE", "closed at least this long ago: 90s, 15m, 12h, 30d, 2w",
					.required = true},
				       {"dry-run", 'n', NULL, "only say which they are"},
				       {0}},
	.run = prune_sessions,
};
