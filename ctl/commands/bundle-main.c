/* isoview-bundle, which isoctl runs for `bundle`. */
#include "cli/command.h"
#include "cli/confirm.h"
#include "cli/output.h"
#include "support/bundle.h"

extern const struct command command_bundle;

static json_t *file_names(const struct bundle *bundle)
{
	json_t *names = json_array();

	for (void *at = json_object_iter(bundle->files); at; at = json_object_iter_next(bundle->files, at))
		json_array_append_new(names, json_string(json_object_iter_key(at)));
	return names;
}

static void print_plan(FILE *stream, const struct bundle *bundle, const json_t *names)
{
	const json_t *item;
	size_t i;

	output_line(stream, "The bundle holds these files, with paths and names %s:",
		    bundle->mask.full_paths ? "in full" : "masked");
	json_array_foreach (names, i, item)
		output_line(stream, "  %s", json_string_value(item));
	json_array_foreach (bundle->problems, i, item)
		output_labelled(stream, STYLE_WARNING, "not gathered:", " %s %s", json_get_string(item, "part"),
				json_get_string(item, "message"));
}

static int get_consent(struct call *call, const struct bundle *bundle, json_t *names)
{
	if (confirm_is_possible()) {
		print_plan(stderr, bundle, names);
		if (confirm("Write it?"))
			return 0;
		error_set(&call->err, ERR_CONFIRMATION_NEEDED, "nothing was written, because the answer was not yes");
	} else {
		error_set(&call->err, ERR_CONFIRMATION_NEEDED,
			  "nothing was written, because there is no terminal to ask on");
		error_detail(&call->err, "details", json_incref(names));
	}
	return error_hint(&call->err, "add --yes to write these files without being asked");
}

static int make_bundle(struct call *call)
{
	const char *path = call_option(call, "output");
	bool full_paths = call_option(call, "full-paths"), agreed = call_option(call, "yes");
	_cleanup_bundle_ struct bundle bundle = {0};
	_cleanup_json_ json_t *names = NULL;

	if (bundle_gather(&bundle, call->argument_count ? call->arguments[0] : NULL, full_paths, &call->err) < 0)
		return -1;
	names = file_names(&bundle);
	if (agreed && !call->json)
		print_plan(stdout, &bundle, names);
	if ((!agreed && get_consent(call, &bundle, names) < 0) || bundle_write(&bundle, path, &call->err) < 0)
		return -1;
	if (call->json)
		return output_json(json_pack("{s:o, s:O, s:O, s:b}", "path", json_text(path), "files", names,
					     "problems", bundle.problems, "full_paths", full_paths));
	output_line(stdout, "Wrote %s", path);
	return 0;
}

int main(int argc, char **argv)
{
	return command_main(&command_bundle, make_bundle, argc, argv);
}
