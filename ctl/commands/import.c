#include "import/import.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "session/dirs.h"

/* On stderr, so that stdout is a policy file. */
static void print_notes(const json_t *notes)
{
	const json_t *note;
	size_t i;

	json_array_foreach (notes, i, note) {
		const char *kind = json_get_string(note, "kind");

		output_labelled(stderr, text_equal(kind, "note") ? STYLE_BOLD : STYLE_WARNING, kind, ": %s",
				json_get_string(note, "text"));
	}
}

static importer *find_importer(const char *tool)
{
	if (text_equal(tool, "botmux"))
		return import_botmux;
	if (text_equal(tool, "claude-code"))
		return import_claude_code;
	return text_equal(tool, "sandbox-runtime") ? import_sandbox_runtime : NULL;
}

static int import(struct call *call)
{
	const char *tool = call->arguments[0], *given = call_option(call, "directory");
	importer *convert = find_importer(tool);
	bool botmux = convert == import_botmux;
	_cleanup_free_ char *directory = realpath(given ? given : ".", NULL);
	struct import_request request = {call->arguments[1], dirs_home(), call_option(call, "bot"), directory,
					 given != NULL};
	_cleanup_json_ json_t *notes = NULL;
	json_t *policy;

	if (!botmux && !directory)
		return error_set_errno(&call->err, ERR_PATH_MISSING, errno, "cannot find %s", given ? given : ".");
	if (!convert)
		return call_usage(call, "the tool is botmux, claude-code or sandbox-runtime, not \"%s\"", tool);
	if (botmux ? given : request.bot)
		return call_usage(call, "%s does not apply to %s", botmux ? "--directory" : "--bot", tool);
	if (!request.home || *request.home != '/')
		return call_usage(call, "HOME is not set to an absolute path");
	if (import_policy(convert, &request, &policy, &notes, &call->err) < 0)
		return -1;
	output_json(policy);
	if (fflush(stdout) == 0)
		print_notes(notes);
	return 0;
}

const struct command command_import = {
	.name = "import",
	.usage = "botmux|claude-code|sandbox-runtime FILE",
	.summary = "Print a policy made from another sandbox's settings",
	.details = "The policy grants no more than the settings did. What was left out or narrowed goes to stderr.",
	.flags = (const struct flag[]){{"bot", 0, "NAME", "botmux: the bot's name, app id or position in the file"},
				       {"directory", 0, "DIR",
					"Where the sandbox is run, except for botmux (default: here)"},
				       {0}},
	.min_arguments = 2,
	.max_arguments = 2,
	.run = import,
};
