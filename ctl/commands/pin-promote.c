#include "commands/pin-common.h"

static int promote(struct call *call)
{
	return change_pin(call, pin_promote);
}

const struct command command_pin_promote = {
	.name = "pin promote",
	.usage = "NAME",
	.summary = "Keep only the staged version of a launcher",
	.details = "The staged version must be the one that is installed.",
	.min_arguments = 1,
	.max_arguments = 1,
	.run = promote,
};
