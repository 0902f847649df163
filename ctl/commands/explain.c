#include "diagnose/explain.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "commands/policy-flags.h"
#include "diagnose/grant-check.h"
#include "session/lifecycle.h"

/* What ${session} stands for when a policy is asked about without an id. */
#define UNNAMED_SESSION "any-session"

static void add_rule(struct table *table, const char *label, const json_t *rule)
{
	if (!json_get_string(rule, "rule"))
		return;
	table_add(table, label);
	table_addf(table, "%s (%s)", json_get_string(rule, "rule"), json_get_string(rule, "source"));
}

static const char *digest_or_none(const json_t *answer, const char *key)
{
	return json_get_string(answer, key) ? json_get_string(answer, key) : "none";
}

static void print_answer(const json_t *answer)
{
	_cleanup_table_ struct table table = {.columns = 2, .indent = 2};
	const char *name = json_get_string(answer, "errno");
	const json_t *item;
	size_t i;

	output_labelled(stdout, name ? STYLE_BAD : STYLE_GOOD, name ? name : "allowed", " (%s): %s %s in the %s of %s",
			json_get_string(answer, "reason"), json_get_string(answer, "access"),
			json_get_string(answer, "path"), json_get_string(answer, "in"),
			json_get_string(answer, "session"));
	json_array_foreach (json_object_get(answer, "links"), i, item) {
		table_add(&table, "link");
		table_addf(&table, "%s -> %s", json_get_string(item, "path"), json_get_string(item, "target"));
	}
	if (!text_equal(json_get_string(answer, "reached"), json_get_string(answer, "path")))
		table_add(&table, name ? "stops at" : "reaches", json_get_string(answer, "reached"));
	add_rule(&table, "rule", answer);
	json_array_foreach (json_object_get(answer, "beaten"), i, item)
		add_rule(&table, "beats", item);
	table_add(&table, "because", json_get_string(answer, "cause"));
	if (json_get_string(answer, "expected") || json_get_string(answer, "actual")) {
		table_add(&table, "expected", digest_or_none(answer, "expected"));
		table_add(&table, "actual", digest_or_none(answer, "actual"));
	}
	json_array_foreach (json_object_get(answer, "notes"), i, item)
		table_add(&table, "note", json_string_value(item));
	table_print(&table);
	if (json_get_string(answer, "hint"))
		output_labelled(stdout, STYLE_BOLD, "hint:", " %s", json_get_string(answer, "hint"));
	if (json_get_string(answer, "grant"))
		output_labelled(stdout, STYLE_BOLD, "to allow it now:", " %s", json_get_string(answer, "grant"));
}

/*
 * Without -p, the session's stored spec. With it, a new spec for that policy: for `open` if the session was last made
 * by `open`, and otherwise for `run`.
 */
static int choose_spec(struct call *call, struct registry *registry, struct session *session, struct spec *ret)
{
	const char *id = call->argument_count == 2 ? call->arguments[0] : UNNAMED_SESSION;
	_cleanup_loaded_policy_ struct loaded_policy policy = {0};
	struct error *err = &call->err;

	if (policy_from_flags(call, &policy) < 0 || registry_open(registry, err) < 0)
		return -1;
	if (call->argument_count == 2 && session_get(registry, id, session, err) < 0 &&
	    err->code != ERR_SESSION_NOT_FOUND)
		return -1;
	if (!policy_flags_given(call))
		return session->record
			       ? spec_from_json(session->spec.json, ret)
			       : error_hint(err, "isoctl list shows the sessions; with -p POLICY, none is needed");
	error_clear(err);
	if (session_make_spec(&registry->dirs, id, &policy, ret, err) < 0)
		return -1;
	ret->shared = session->spec.shared;
	return session_check_spec(ret, NULL, err);
}

static int check_arguments(struct call *call)
{
	const char *in = call_option(call, "in");

	if (call->argument_count < (policy_flags_given(call) ? 1 : 2))
		return call_usage(call, policy_flags_given(call)
						? "explain needs PATH"
						: "explain needs PATH, and a session's ID or --policy or --profile");
	if (!*call->arguments[call->argument_count - 1])
		return call_usage(call, "PATH is empty");
	if (in && !text_equal(in, "view") && !text_equal(in, "sandbox"))
		return call_usage(call, "--in takes view or sandbox, not %s", in);
	return 0;
}

static void add_grant_command(const struct call *call, const struct session *session, struct question question,
			      json_t *answer)
{
	bool refused_now = json_get_string(answer, "errno") && !policy_flags_given(call);
	_cleanup_grant_adviser_ struct grant_adviser *adviser = refused_now ? grant_adviser_new(session) : NULL;
	_cleanup_free_ char *command = grant_adviser_command(adviser, question);

	json_object_set_new(answer, "grant", json_text(command));
}

static int explain(struct call *call)
{
	const char *in = call_option(call, "in");
	struct question question = {.write = call_option(call, "write")};
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_spec_ struct spec spec = {0};
	_cleanup_json_ json_t *answer = NULL;
	_cleanup_free_ char *path = NULL;

	if (check_arguments(call) < 0)
		return -1;
	question.path = path = path_absolute(call->arguments[call->argument_count - 1]);
	if (!path)
		return error_set_errno(&call->err, ERR_PATH_MISSING, errno, "cannot find the working directory");
	if (choose_spec(call, &registry, &session, &spec) < 0)
		return -1;
	question.sandbox = in ? text_equal(in, "sandbox") : !spec.shared;
	/* "shared" means that the view is mounted on the host, as by `isoctl open`. */
	json_object_set_new(spec.json, "shared", json_boolean(spec.shared || !question.sandbox));
	if (explain_open(&spec, question, &answer, &call->err) < 0)
		return -1;
	add_grant_command(call, &session, question, answer);
	if (call->json)
		output_json(json_incref(answer));
	else
		print_answer(answer);
	return json_get_string(answer, "errno") != NULL;
}

const struct command command_explain = {
	.name = "explain",
	.usage = "[ID] PATH [--write] [-p POLICY] [--profile PROFILE] [--in view|sandbox]",
	.summary = "Say what a session gets when it opens a path, and why",
	.details =
		"Shows the links on the way, the rule that won, the rules that it beat, and the smallest change that\n"
		"would allow the access. The exit status is 0 if the path would open, and else 1.",
	.flags =
		(const struct flag[]){{"write", 'w', NULL, "ask about writing or creating the file"},
				      POLICY_FLAGS("ask about this policy; ID may be left out, and need not exist"),
				      {"in", 0, "WHERE", "view (the default after isoctl open) or sandbox (as in run)"},
				      {0}},
	.max_arguments = 2,
	.run = explain,
};
