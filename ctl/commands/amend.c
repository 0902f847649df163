#include "commands/amend.h"

#include "base/text.h"
#include "cli/output.h"
#include "diagnose/cause.h"
#include "diagnose/grant-check.h"
#include "diagnose/revoke-check.h"
#include "diagnose/roots.h"
#include "sandbox/layout.h"

void print_reservations(const json_t *report)
{
	const json_t *item;
	size_t i;

	json_array_foreach (json_object_get(report, "not_revoked"), i, item)
		output_labelled(stdout, STYLE_WARNING, "not revoked:", " %s: %s", json_get_string(item, "path"),
				json_get_string(item, "why"));
	json_array_foreach (json_object_get(report, "notes"), i, item)
		output_labelled(stdout, STYLE_WARNING, "note:", " %s", json_string_value(item));
}

static void note_verified(const struct rules *rules, const char *path, json_t *notes)
{
	_cleanup_free_ char *resolved = root_resolve(path);
	struct decision decision;

	decide_path(rules->tree, resolved, &decision);
	if (decision.verified)
		json_array_append_new(notes, json_string("it is in a verified skill, so only what the list of digests "
							 "approves opens there, and only for reading"));
}

/* What no grant cures: the host's permissions, a socket or a device. */
static void note_unusable(const struct rules *rules, struct amendment grant, json_t *notes)
{
	struct question question = {grant.path, text_equal(grant.access, "write"), !rules->spec.shared};
	_cleanup_error_ struct error ignored = {0};
	_cleanup_attempt_ struct attempt attempt = {0};
	_cleanup_cause_ struct cause cause = {0};
	const struct walk *walk = &attempt.walk;

	if (attempt_run(&rules->spec, question, &attempt, &ignored) < 0 || !walk->error)
		return;
	if (walk->reason != REASON_HOST_PERMISSIONS && walk->error != -ENXIO && !S_ISCHR(walk->state.type) &&
	    !S_ISBLK(walk->state.type))
		return;
	cause_find(&attempt, &cause);
	if (cause.hint) {
		_cleanup_free_ char *note = xasprintf("%s; %s", cause.text, cause.hint);

		json_array_append_new(notes, json_text(note));
	}
}

/* The usual hint speaks of a new policy, and there is none yet. */
static int hint_at_policy(const struct session *session, const char *key, struct error *err)
{
	if (err->code != ERR_POLICY_NEEDS_RESTART)
		return -1;
	return error_hint(err, "nothing was changed; add the path to \"%s\" in the policy, and start %s again", key,
			  session->spec.wrap ? "isoctl wrap" : "the session");
}

int amend_session(struct call *call, const char *access)
{
	const char *id = call->arguments[0];
	bool revokes = text_equal(access, "deny");
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_rules_ struct rules *rules = NULL;
	_cleanup_json_ json_t *report = NULL;
	_cleanup_free_ char *path = NULL;
	struct error *err = &call->err;
	struct stat st;

	if (session_id_check(id, err) < 0 || amendment_parse_path(call->arguments[1], &path, err) < 0 ||
	    registry_open(&registry, err) < 0 || session_lock(&registry, id, &session, err) < 0 ||
	    session_require_open(&session, err) < 0 ||
	    (revokes ? revoke_check(&session.spec, path, err) : grant_check(&session, path, err)) < 0 ||
	    session_amend(&session, (struct amendment){path, access}, &report, &rules, err) < 0)
		return hint_at_policy(&session, access, err);
	if (revokes) {
		revoke_list_remaining(&session.spec, rules, path, json_object_get(report, "not_revoked"));
	} else {
		layout_note_update(&session.spec, rules, json_object_get(report, "notes"));
		note_verified(rules, path, json_object_get(report, "notes"));
		note_unusable(rules, (struct amendment){path, access}, json_object_get(report, "notes"));
	}
	if (lstat(path, &st) < 0 && (errno == ENOENT || errno == ENOTDIR))
		json_array_append_new(
			json_object_get(report, "notes"),
			json_sprintf("%s does not exist on the host; this holds for it if it appears", path));
	if (call->json)
		return output_json(TAKE(report));
	output_line(stdout, "%s %s %s %s", id, revokes ? "may not" : "may",
		    revokes ? "open" : json_get_string(report, "access"), path);
	print_reservations(report);
	return 0;
}
