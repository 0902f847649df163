#include "diagnose/suggest.h"
#include "cli/command.h"
#include "cli/output.h"

/* On stderr, so that stdout is a policy file. */
static void print_review(const struct session *session, const struct suggestion *suggestion)
{
	const char *path;
	json_t *item;
	size_t i;

	json_array_foreach (suggestion->added, i, item)
		output_labelled(stderr, STYLE_GOOD, "added:", " %s: %s", json_string_value(json_array_get(item, 0)),
				json_string_value(json_array_get(item, 1)));
	json_object_foreach (suggestion->withheld, path, item)
		output_labelled(stderr, STYLE_WARNING, "left out:", " %s: %s", path, json_string_value(item));
	if (!json_array_size(suggestion->added))
		output_line(stderr, "There is nothing to add.");
	if (!json_array_size(suggestion->added) && suggestion->probes)
		output_labelled(
			stderr, STYLE_BOLD, "hint:",
			" if the command still fails, --all takes up routine probes too, such as ~/.gitconfig or /var");
	if (!spec_mounts_writable(&session->spec))
		output_labelled(stderr, STYLE_BOLD,
				"hint:", " refused writes were not logged; isoctl run --learn logs them");
}

static int suggest(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_suggestion_ struct suggestion suggestion = {0};
	struct error *err = &call->err;

	if (registry_open(&registry, err) < 0 || session_get(&registry, call->arguments[0], &session, err) < 0 ||
	    suggest_policy(&session, call_option(call, "all"), &suggestion, err) < 0)
		return -1;
	output_json(json_incref(suggestion.policy));
	if (fflush(stdout) == 0)
		print_review(&session, &suggestion);
	return 0;
}

const struct command command_suggest = {
	.name = "suggest",
	.usage = "ID [--all]",
	.summary = "Print a session's policy with grants for what it was refused",
	.details =
		"Nothing is applied. What was added, and what was left out and why, goes to stderr. The session chose\n"
		"these paths, so review them.",
	.flags = (const struct flag[]){{"all", 'a', NULL, "also take up routine probes of paths that exist"}, {0}},
	.min_arguments = 1,
	.max_arguments = 1,
	.run = suggest,
};
