#include "commands/pin-parts.h"

static int roll_back(struct call *call)
{
	return change_pin(call, pin_roll_back);
}

const struct command command_pin_rollback = {
	.name = "pin rollback",
	.usage = "NAME",
	.summary = "Drop the staged version of a launcher, or else undo the last promotion",
	.details = "It changes what is approved, and leaves the installed file alone.",
	.least = 1,
	.most = 1,
	.run = roll_back,
};
