#include "commands/pin-common.h"

static int roll_back(struct call *call)
{
	return change_pin(call, pin_roll_back);
}

const struct command command_pin_rollback = {
	.name = "pin rollback",
	.usage = "NAME",
	.summary = "Drop the staged version of a launcher, or else undo the last promotion",
	.details = "It changes what is approved, and leaves the installed file alone.",
	.min_arguments = 1,
	.max_arguments = 1,
	.run = roll_back,
};
