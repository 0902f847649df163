#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "sandbox/container-args.h"
#include "server/session-dir.h"
#include "session/lifecycle.h"

static void print_words(const json_t *words, const char *separator)
{
	_cleanup_buffer_ struct buffer line = {0};
	const json_t *word;
	size_t i;

	json_array_foreach (words, i, word) {
		_cleanup_free_ char *quoted = text_shell_quote(json_string_value(word));

		buffer_printf(&line, "%s%s", i ? separator : "", quoted);
	}
	puts(buffer_text(&line));
}

static bool is_runtime(const char *name)
{
	for (const char *const *known = container_runtime_names; *known; known++)
		if (text_equal(*known, name))
			return true;
	return false;
}

static int print_bind_args(struct call *call)
{
	const char *runtime = call_option(call, "for");
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_session_ struct session session = SESSION_INIT;
	_cleanup_strings_ struct strings notes = {0};
	_cleanup_rules_ struct rules *rules = NULL;
	_cleanup_json_ json_t *arguments = NULL;
	_cleanup_free_ char *view = NULL;
	struct error *err = &call->err;

	if (!is_runtime(runtime))
		return call_usage(call, "--for takes bwrap, podman, docker, systemd or oci, not \"%s\"", runtime);
	if (registry_open(&registry, err) < 0 || session_get(&registry, call->arguments[0], &session, err) < 0 ||
	    session_require_open(&session, err) < 0 || session_check_joinable(&session, NULL, err) < 0 ||
	    session_check_spec(&session.spec, &rules, err) < 0)
		return -1;
	view = session_dir_view_path(session.runtime_dir, session.id);
	if (container_args_build(runtime, rules, view, &arguments, &notes, err) < 0)
		return -1;
	for (size_t i = 0; i < notes.count; i++)
		output_labelled(stderr, STYLE_WARNING, "note:", " %s", notes.items[i]);
	if (call->json || text_equal(runtime, "oci"))
		return output_json(TAKE(arguments));
	print_words(arguments, text_equal(runtime, "systemd") ? "\n" : " ");
	return 0;
}

const struct command command_bind_args = {
	.name = "bind-args",
	.usage = "ID --for bwrap|podman|docker|systemd|oci",
	.summary = "Print what a sandbox runtime needs in order to see an open view",
	.details = "The words are quoted for a shell. For bwrap they make a whole root; for systemd they are the\n"
		   "settings of a service; for oci they are the entries of \"mounts\". A container keeps its\n"
		   "image's system directories.",
	.flags = (const struct flag[]){{"for", 0, "RUNTIME", "the runtime", .required = true}, {0}},
	.min_arguments = 1,
	.max_arguments = 1,
	.sessions = SESSIONS_MOUNTED,
	.run = print_bind_args,
};
