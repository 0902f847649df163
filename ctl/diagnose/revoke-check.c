#include "diagnose/revoke-check.h"

#include "base/path.h"
#include "diagnose/attempt.h"
#include "diagnose/roots.h"

int revoke_check(const struct spec *spec, const char *path, struct error *err)
{
	_cleanup_rules_ struct rules *rules =
		json_object_get(spec->policy, "bind") ? rules_new(spec, NULL, NULL) : NULL;
	_cleanup_free_ char *resolved = rules ? root_resolve(path) : NULL;

	/* Not by the rule that wins at the path: a deeper one has no effect inside a bind. */
	for (size_t i = 0; rules && i < rules->native_count; i++) {
		const struct native *native = &rules->natives[i];
		_cleanup_free_ char *place = position_path(native->position);
		_cleanup_free_ char *source = position_path(native->source);

		if (rule_is(native->rule, RULE_BIND) && (path_covers(place, resolved) || path_covers(source, resolved)))
			return error_set(err, ERR_POLICY_NEEDS_RESTART,
					 "%s is mounted past the view of session %s, where no rule holds",
					 path_covers(place, resolved) ? place : source, spec->session);
	}
	return 0;
}

static void add(json_t *remaining, const char *path, json_t *why)
{
	json_array_append_new(remaining, json_pack("{s:o, s:o}", "path", json_text(path), "why", why));
}

/* By the policy before the change, since a running sandbox keeps its mounts. */
static void list_own_mount(const struct spec *before, const char *path, json_t *remaining)
{
	_cleanup_rules_ struct rules *rules = rules_new(before, NULL, NULL);
	_cleanup_error_ struct error ignored = {0};
	_cleanup_layout_ struct layout layout = {0};
	struct path_state state;

	if (layout_plan(rules, "", &layout, &ignored) < 0)
		return;
	path_state_get(&(struct path_context){rules, &layout}, path, &state);
	if (state.mount_kind == ON_PROC_OR_DEV || rule_is(state.decision.rule, RULE_INFO))
		add(remaining, path, json_string("every sandbox has it, whatever the rules say"));
	else if (state.mount_kind == ON_TMPFS)
		add(remaining, path, json_string("a sandbox has a directory of its own there, and keeps what it made"));
}

static void list_bind_sources(const struct rules *rules, const char *revoked, json_t *remaining)
{
	for (size_t i = 0; i < rules->native_count; i++) {
		const struct native *native = &rules->natives[i];
		_cleanup_free_ char *source = position_path(native->source);

		if (native->source != native->position && path_covers(revoked, source))
			add(remaining, source, json_sprintf("\"bind\" shows it at %s", rule_pattern(native->rule)));
	}
}

void revoke_list_remaining(const struct spec *before, const struct rules *rules, const char *path, json_t *remaining)
{
	_cleanup_free_ char *revoked = root_resolve(path);
	_cleanup_json_ json_t *grants = rules_grants_to_json(rules);
	bool has_private = false;
	const json_t *grant;
	size_t i;

	list_own_mount(before, revoked, remaining);
	list_bind_sources(rules, revoked, remaining);
	json_array_foreach (grants, i, grant) {
		_cleanup_free_ char *spelled = pattern_unescape(json_get_string(grant, "path"));
		_cleanup_free_ char *resolved = root_resolve(spelled);
		struct decision decision;

		if (!path_covers(revoked, resolved))
			continue;
		decide_path(rules->tree, resolved, &decision);
		if (decision_is_private(&decision))
			has_private = true;
		else if (decision_may_read(&decision) || rule_is_native(decision.rule))
			add(remaining, resolved,
			    json_sprintf("\"%s\" gives it by a deeper rule", json_get_string(grant, "source")));
	}
	if (has_private)
		add(remaining, path, json_string("the session keeps its own \"private\" files beneath it"));
}
