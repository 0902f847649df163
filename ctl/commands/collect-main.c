/* isoview-collect: runs `isoctl collect`, and inspects the hand-off repository when a session opens. */
#include "base/alloc.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "handoff/collect.h"
#include "handoff/repo.h"
#include "session/handoff-terms.h"

extern const struct command command_collect;

static void print_result(const json_t *result, enum collect_mode mode)
{
	const char *commit = json_get_string(result, "commit"), *ref = json_get_string(result, "ref");
	const json_t *file;
	size_t i;

	if (commit)
		output_labelled(stdout, STYLE_GOOD, "published", " %s on %s", commit, ref);
	else if (mode == COLLECT_DISCARD)
		output_labelled(stdout, STYLE_WARNING, "discarded", " the hand-off for %s", ref);
	else
		output_labelled(stdout, STYLE_GOOD, "would publish", " on %s", ref);
	json_array_foreach (json_object_get(result, "files"), i, file)
		output_line(stdout, "  %s", json_string_value(file));
}

static int collect(struct call *call)
{
	bool dry_run = call_option(call, "dry-run"), discard = call_option(call, "discard");
	enum collect_mode mode = dry_run ? COLLECT_DRY_RUN : discard ? COLLECT_DISCARD : COLLECT_PUBLISH;
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_json_ json_t *result = NULL;

	if (dry_run && discard)
		return call_usage(call, "--dry-run and --discard exclude each other");
	if (registry_open(&registry, &call->err) < 0 ||
	    handoff_collect(&registry, call->arguments[0], mode, &result, &call->err) < 0)
		return -1;
	if (call->json)
		return output_json(TAKE(result));
	print_result(result, mode);
	return 0;
}

static int inspect(const char *repo, const char *ref)
{
	_cleanup_error_ struct error err = {0};
	json_t *answer = NULL;

	alloc_init(NULL);
	if (repo_inspect(repo, ref, &answer, &err) < 0)
		answer = json_pack("{s:o}", "error", error_to_json(&err));
	return output_json(answer);
}

int main(int argc, char **argv)
{
	int status;

	git_libgit2_init();
	if (argc == 4 && text_equal(argv[1], HANDOFF_INSPECT))
		status = inspect(argv[2], argv[3]);
	else
		status = command_main(&command_collect, collect, argc, argv);
	git_libgit2_shutdown();
	return status;
}
