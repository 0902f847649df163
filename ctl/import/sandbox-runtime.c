/* Imports the settings file of the srt command. */
#include "base/json.h"
#include "import/import.h"
#include "import/runtime.h"

#define SEARCH_DEPTH_LIMIT 10

static int read_options(struct runtime *runtime, const json_t *settings)
{
	const json_t *files = json_object_get(settings, "filesystem");
	const json_t *depth = json_object_get(settings, "mandatoryDenySearchDepth");
	double levels = depth ? json_number_value(depth) : (double)runtime->search_depth;

	if (!json_is_object(files))
		return error_set(runtime->draft->err, ERR_IMPORT_INVALID,
				 "there is no \"filesystem\" object at the top level, nor Claude Code's \"sandbox\"");
	if (levels < 1 || levels > SEARCH_DEPTH_LIMIT)
		return error_set(runtime->draft->err, ERR_IMPORT_INVALID,
				 "\"mandatoryDenySearchDepth\" must be a number from 1 to 10");
	runtime->search_depth = (size_t)levels;
	runtime->allow_git_config = json_get_bool(files, "allowGitConfig");
	return settings_check_type(runtime->draft, files, "allowGitConfig", JSON_TRUE);
}

static bool is_claude_code(const json_t *settings)
{
	return !json_object_get(settings, "filesystem") && (json_is_object(json_object_get(settings, "sandbox")) ||
							    json_is_object(json_object_get(settings, "permissions")));
}

int import_sandbox_runtime(struct draft *draft, json_t *settings, const struct import_request *request)
{
	_cleanup_runtime_ struct runtime runtime = runtime_new(draft, request->directory);

	if (is_claude_code(settings))
		return import_claude_code(draft, settings, request);
	if (read_options(&runtime, settings) < 0 || runtime_read_section(&runtime, settings, NULL, true) < 0 ||
	    runtime_apply(&runtime) < 0)
		return -1;
	if (runtime.saw_relative)
		draft_note(draft, "note", "relative paths start at %s; --directory changes that", request->directory);
	runtime_note_section(&runtime, settings, "filesystem network credentials mandatoryDenySearchDepth");
	return 0;
}
