#include <string.h>

#include "cli/output.h"
#include "commands/pin-common.h"

static int check(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_launcher_ struct launcher *launcher = NULL;
	_cleanup_json_ json_t *pin = NULL;
	struct error *err = &call->err;
	bool staged;

	if (registry_open(&registry, err) < 0 || pin_get(registry.store, call->arguments[0], &pin, err) < 0 ||
	    pin_verify(pin, call_option(call, "full-paths"), &launcher, err) < 0)
		return -1;
	staged = strcmp(launcher->digest.hex, json_get_string(pin, "digest")) != 0;
	if (call->json)
		return output_json(json_pack("{s:s, s:s, s:s, s:b}", "name", launcher->name, "path",
					     launcher->shown_path, "actual", launcher->digest.hex, "is_staged",
					     staged));
	output_labelled(stdout, STYLE_GOOD, "ok:", " %s, at %s, is the %s version (%.12s)", launcher->name,
			launcher->shown_path, staged ? "staged" : "approved", launcher->digest.hex);
	return 0;
}

const struct command command_pin_check = {
	.name = "pin check",
	.usage = "NAME [--full-paths]",
	.summary = "Check that a launcher is a version that is approved",
	.details = "It runs nothing and changes nothing. The exit status is 77 if the launcher is another version.",
	.flags = (const struct flag[]){{"full-paths", 0, NULL, "show the launcher's directory too"}, {0}},
	.min_arguments = 1,
	.max_arguments = 1,
	.run = check,
};
