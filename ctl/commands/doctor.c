#include "support/doctor.h"
#include "cli/command.h"
#include "cli/output.h"
#include <string.h>

#define EXIT_CHECK_FAILED 69

static void print_check(const json_t *check)
{
	const char *state = json_get_string(check, "state"), *hint = json_get_string(check, "hint");
	const int indent = 23;
	const json_t *item;
	size_t i;

	output_labelled(stdout, output_state_style(state), state, "%*s%-17s%s", 6 - (int)strlen(state), "",
			json_get_string(check, "name"), json_get_string(check, "message"));
	json_array_foreach (json_object_get(check, "items"), i, item)
		output_line(stdout, "%*s  %s", indent, "", json_string_value(item));
	if (hint)
		output_line(stdout, "%*sfix: %s", indent, "", hint);
}

static int examine(struct call *call)
{
	_cleanup_json_ json_t *checks = doctor_examine();
	const json_t *check;
	size_t i;

	if (call->json)
		output_json(json_pack("{s:O}", "checks", checks));
	else
		json_array_foreach (checks, i, check)
			print_check(check);
	return doctor_count(checks, "fail") ? EXIT_CHECK_FAILED : 0;
}

const struct command command_doctor = {
	.name = "doctor",
	.usage = "",
	.summary = "Check this machine, and say how to fix what is wrong",
	.details = "It mounts a view and starts a sandbox in a temporary directory, and removes them again. Run it as "
		   "the\n"
		   "user who runs the sessions. The exit status is 69 if a check fails.",
	.runs_on_any_kernel = true,
	.run = examine,
};
