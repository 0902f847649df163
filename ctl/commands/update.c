#include "session/update.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "commands/amend.h"
#include "commands/policy-flags.h"
#include "sandbox/layout.h"

static void print_changes(const json_t *changes, enum style style, const char *sign)
{
	const json_t *change;
	size_t i;

	json_array_foreach (changes, i, change) {
		const char *path = json_get_string(change, "value");
		_cleanup_buffer_ struct buffer text = {0};

		json_print(&text, json_object_get(change, "value"), 0);
		output_labelled(stdout, style, sign, " %s %s", json_get_string(change, "key"),
				!path                      ? text.data
				: text_after(path, "/**/") ? path + 1
							   : path);
	}
}

static void print_report(const json_t *report)
{
	const char *digest = json_get_string(report, "policy_digest");
	/* A profile may have changed under the same digest. */
	bool same = text_equal(digest, json_get_string(report, "previous_digest")) &&
		    !json_array_size(json_object_get(report, "added")) &&
		    !json_array_size(json_object_get(report, "removed"));

	output_line(stdout, "%s %s policy %.12s", json_get_string(report, "session"), same ? "already had" : "now has",
		    digest);
	print_changes(json_object_get(report, "added"), STYLE_GOOD, "+");
	print_changes(json_object_get(report, "removed"), STYLE_BAD, "-");
	print_reservations(report);
}

/* Then no mount is missing, and the paths that were granted need no look: their disk may be why they are revoked. */
static bool only_revokes(const json_t *report)
{
	const json_t *change;
	size_t i;

	json_array_foreach (json_object_get(report, "removed"), i, change)
		if (!text_is_listed("read write", json_get_string(change, "key")))
			return false;
	return !json_array_size(json_object_get(report, "added"));
}

static int update_policy(struct call *call)
{
	const char *id = call->arguments[0], *file = call_option(call, "policy");
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_loaded_policy_ struct loaded_policy policy = {0};
	_cleanup_json_ json_t *report = NULL;
	_cleanup_rules_ struct rules *rules = NULL;
	struct error *err = &call->err;

	if (policy_flags_require(call) < 0 || session_id_check(id, err) < 0 || registry_open(&registry, err) < 0 ||
	    session_lock(&registry, id, &session, err) < 0 ||
	    policy_flags_load(call, file, json_object_get(session.spec.json, "variables"), &policy) < 0 ||
	    session_update(&session, &policy, &report, &rules, err) < 0)
		return -1;
	if (!only_revokes(report))
		layout_note_update(&session.spec, rules, json_object_get(report, "notes"));
	if (call->json)
		return output_json(TAKE(report));
	print_report(report);
	return 0;
}

const struct command command_update = {
	.name = "update",
	.usage = "ID (-p POLICY | --profile PROFILE) [OPTION...]",
	.summary = "Change the policy of a session while it runs",
	.details =
		"When it returns, what is revoked is refused, also through descriptors that are open. It names the\n"
		"files for which that is not possible. bind, scratch, private, base, env, network, limits.scratch,\n"
		"record, owner and handoff cannot change, and a view that was opened without a write grant cannot get\n"
		"one. Variables keep the session's values, unless --var or --chdir gives others. What grant and\n"
		"revoke have changed stays, except for a grant that the new policy overrules.",
	.flags = (const struct flag[]){POLICY_FLAGS("the new policy"), {0}},
	.min_arguments = 1,
	.max_arguments = 1,
	.sessions = SESSIONS_OPEN,
	.run = update_policy,
};
