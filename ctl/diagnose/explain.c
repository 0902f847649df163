#include "diagnose/explain.h"

#include "access/native.h"
#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/cause.h"
#include "diagnose/layers.h"
#include "diagnose/remedy.h"
#include "diagnose/secrets.h"
#include "policy/load.h"
#include "rules/git-probe.h"
#include "session/amendments.h"
#include "session/dirs.h"

static json_t *take_text(char *text)
{
	json_t *value = json_text(text);

	free(text);
	return value;
}

static char *profile_source(const struct spec *spec, const struct rule *rule)
{
	_cleanup_json_ json_t *names = layers_profiles(spec);
	struct buffer text = {0};
	const json_t *name;
	size_t i;

	buffer_printf(&text, "\"%s\" in the profile", rule_key(rule));
	json_array_foreach (names, i, name)
		buffer_printf(&text, "%s %s", i ? " or" : "", json_string_value(name));
	return buffer_take(&text);
}

/* A session of wrap does not know which of its rules a profile gave. */
static const char *policy_source(const struct spec *spec)
{
	if (spec->wrap)
		return "the policy of isoctl wrap";
	return spec->policy_file ? spec->policy_file : "the options of run";
}

static char *source_of(const struct rules *rules, const struct rule *rule)
{
	_cleanup_free_ char *manifest = rule_is_from_manifest(rule) ? position_path(rules->manifest_position) : NULL;

	if (!rule)
		return NULL;
	if (manifest)
		return xasprintf("the manifest %s", manifest);
	if (rule_is_from_base_profile(rule) || text_equal(rule_key(rule), "isoview"))
		return xstrdup(rule_is_from_base_profile(rule) ? "the base profile" : "isoview itself");
	if (layers_command_line_gives_rule(&rules->spec, rule))
		return xstrdup("bubblewrap's command line");
	if (layers_amendment_gives_rule(&rules->spec, rule))
		return xstrdup(rule_is_carve_out(rule) ? "isoctl revoke" : "isoctl grant");
	if (layers_profile_gives_rule(&rules->spec, rule))
		return profile_source(&rules->spec, rule);
	return xasprintf("%s\"%s\" in %s", rule_hides_other_sessions(rule) ? "implied by " : "", rule_key(rule),
			 policy_source(&rules->spec));
}

/* In a native directory that is its grant, whatever the view would have decided. */
static const struct rule *winning_rule(const struct attempt *attempt)
{
	const struct path_state *state = &attempt->walk.state;
	_cleanup_free_ char *path = xstrdup(attempt->walk.resolved);
	struct decision decision;

	if (state->mount_kind == ON_PROC_OR_DEV)
		return NULL;
	if (state->mount_kind != ON_BIND || !state->in_native_grant || !rule_is_carve_out(state->decision.rule))
		return state->decision.rule;
	decide_root(attempt->rules->tree, &decision);
	component_foreach (name, path) {
		decide_child(attempt->rules->tree, &decision, name, &decision);
		if (decision_find_native(&decision))
			return decision_find_native(&decision);
	}
	return state->decision.rule;
}

static void add_matches(const struct attempt *attempt, const struct rule *winner, const struct decision *decision,
			json_t *by_text)
{
	const struct rule *rule;

	for (unsigned i = 0; i < decision->active_count; i++) {
		for (unsigned k = 0; (rule = position_rule(decision->active[i], k)); k++) {
			_cleanup_json_ json_t *text = take_text(rule_describe(rule));

			if (rule != winner && !rule_is(rule, RULE_INFO))
				json_object_set_new(by_text, json_string_value(text),
						    json_pack("{s:O, s:o}", "rule", text, "source",
							      take_text(source_of(attempt->rules, rule))));
		}
	}
}

/* Every other rule that matches the path or a directory above it, from the root down. */
static json_t *overridden_rules(const struct attempt *attempt, const struct rule *winner)
{
	_cleanup_free_ char *path = xstrdup(attempt->walk.state.decision.rule ? attempt->walk.resolved : "");
	_cleanup_json_ json_t *by_text = json_object();
	json_t *beaten = json_array(), *rule;
	struct decision decision;
	const char *text;

	decide_root(attempt->rules->tree, &decision);
	if (*path)
		add_matches(attempt, winner, &decision, by_text);
	component_foreach (name, path) {
		decide_child(attempt->rules->tree, &decision, name, &decision);
		add_matches(attempt, winner, &decision, by_text);
	}
	json_object_foreach (by_text, text, rule)
		json_array_append(beaten, rule);
	return beaten;
}

static json_t *links_of(const struct walk *walk)
{
	json_t *links = json_array();

	for (size_t i = 0; i < walk->link_count; i++)
		json_array_append_new(links, json_pack("{s:o, s:o}", "path", json_text(walk->links[i].path), "target",
						       json_text(walk->links[i].target)));
	return links;
}

static char *describe_edits(const json_t *edits)
{
	struct buffer text = {0};
	const json_t *edit;
	size_t i;

	json_array_foreach (edits, i, edit) {
		bool adds = text_equal(json_get_string(edit, "action"), "add");

		buffer_printf(&text, "%s%s ", i ? ", and " : "", json_get_string(edit, "action"));
		json_print(&text, json_object_get(edit, "value"), JSON_ENCODE_ANY);
		buffer_printf(&text, " %s \"%s\"", adds ? "to" : "from", json_get_string(edit, "key"));
	}
	buffer_add(&text, text.length ? " in the policy" : "no grant of this path would allow it");
	return buffer_take(&text);
}

static const char *errno_name(const struct walk *walk)
{
	return walk->error ? strerrorname_np(-walk->error) : NULL;
}

/* A view made by `open` can be used both as a bare mount and from a sandbox. */
static void note_other_side(const struct attempt *attempt, json_t *notes)
{
	struct question question = attempt->question;
	_cleanup_error_ struct error ignored = {0};
	_cleanup_attempt_ struct attempt other = {0};

	question.sandbox = !question.sandbox;
	if (attempt->rules->spec.shared && attempt_run(&attempt->rules->spec, question, &other, &ignored) == 0 &&
	    other.walk.error != attempt->walk.error)
		json_array_append_new(notes,
				      json_sprintf("%s the answer is %s; see --in %s",
						   question.sandbox ? "in a sandbox of run" : "on the view's own mount",
						   other.walk.error ? errno_name(&other.walk) : "that it opens",
						   question.sandbox ? "sandbox" : "view"));
}

static void note_other_policy(const struct spec *spec, json_t *notes)
{
	_cleanup_error_ struct error ignored = {0};
	_cleanup_loaded_policy_ struct loaded_policy now = {0};
	struct policy_request request = {
		spec->policy_file, .origin = {dirs_home(), .variables = json_object_get(spec->json, "variables")}};
	struct stat st;

	/* A policy that came through a pipe cannot be read again. */
	if (spec->policy_file && stat(spec->policy_file, &st) == 0 && S_ISREG(st.st_mode) &&
	    policy_load(&request, &now, &ignored) == 0 && !json_equal(now.policy, amendments_base_policy(spec)))
		json_array_append_new(notes,
				      json_string("the session's policy is not what its file says now: options of "
						  "run added to it, or the file has changed; -p asks about the file"));
}

static void note_git_guard(const struct attempt *attempt, json_t *notes)
{
	const struct walk *walk = &attempt->walk;
	_cleanup_free_ char *hidden = NULL;
	_cleanup_host_ struct host host;
	const struct git_probe probe = {attempt->rules, &host};

	host_attach(&attempt->rules->spec, &host);
	if (walk->state.decision.access == ACCESS_WRITE && !decision_is_private(&walk->state.decision) &&
	    git_change_is_unsafe(&probe, walk->stop, GIT_REMOVE | GIT_SHORTEN, &hidden))
		json_array_append_new(
			notes, take_text(xasprintf("git may not prune it (hidden_from_git), because the view hides %s",
						   hidden)));
}

static json_t *notes_on(const struct attempt *attempt, const json_t *edits)
{
	json_t *notes = json_array();

	if (json_array_size(edits) && secret_is(attempt->walk.resolved))
		json_array_append_new(notes, json_string("this is a well-known place for secrets"));
	note_git_guard(attempt, notes);
	note_other_side(attempt, notes);
	if (!attempt->rules->spec.wrap)
		note_other_policy(&attempt->rules->spec, notes);
	return notes;
}

int explain_open(const struct spec *spec, struct question question, json_t **ret_answer, struct error *err)
{
	_cleanup_attempt_ struct attempt attempt = {0};
	_cleanup_cause_ struct cause cause = {0};
	const struct walk *walk = &attempt.walk;
	const struct rule *rule;
	json_t *edits;

	if (attempt_run(spec, question, &attempt, err) < 0)
		return -1;
	rule = winning_rule(&attempt);
	cause_find(&attempt, &cause);
	if (walk->error && !cause.hint && rule_is_carve_out(rule) && layers_command_line_gives_rule(spec, rule))
		cause.hint = xstrdup("change the program that starts bubblewrap, which masks this path");
	if (walk->error && !cause.hint && rule_is_carve_out(rule) && layers_amendment_gives_rule(spec, rule))
		cause.hint = xstrdup("it was revoked, until isoctl grant lifts that or the session ends");
	edits = cause.hint ? json_array() : remedy_find(&attempt);
	if (walk->error && !cause.hint && !json_array_size(edits) && layers_profile_gives_rule(spec, rule))
		cause.hint =
			xstrdup("a profile's rule cannot be removed; isoctl policy prints the whole policy, to edit "
				"and use in its place");
	if (walk->error && !cause.hint)
		cause.hint = describe_edits(edits);
	*ret_answer = json_pack(
		"{s:s, s:o, s:s, s:s, s:o, s:o, s:o, s:s?, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "session",
		spec->session, "path", json_text(question.path), "access", question.write ? "write" : "read", "in",
		question.sandbox ? "sandbox" : "view", "links", links_of(walk), "resolved", json_text(walk->resolved),
		"reached", json_text(walk->stop), "errno", errno_name(walk), "reason", reason_name(walk->reason),
		"rule", take_text(rule_describe(rule)), "source", take_text(source_of(attempt.rules, rule)), "beaten",
		overridden_rules(&attempt, rule ? rule : walk->state.decision.rule), "cause", json_text(cause.text),
		"hint", json_text(cause.hint), "edits", edits, "notes", notes_on(&attempt, edits));
	json_object_set_new(*ret_answer, "expected", json_text(*cause.expected.hex ? cause.expected.hex : NULL));
	json_object_set_new(*ret_answer, "actual", json_text(*cause.actual.hex ? cause.actual.hex : NULL));
	return 0;
}
