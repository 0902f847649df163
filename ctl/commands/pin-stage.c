#include "commands/pin-common.h"

static int stage(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_json_ json_t *pin = NULL;
	struct digest digest;

	if (digest_from_flags(call, &digest) < 0 || registry_open(&registry, &call->err) < 0 ||
	    pin_stage(registry.store, call->arguments[0], digest.hex, &pin, &call->err) < 0)
		return -1;
	return output_pin(call, pin);
}

const struct command command_pin_stage = {
	.name = "pin stage",
	.usage = "NAME --sha256 HEX",
	.summary = "Approve a second version of a launcher, ahead of an upgrade",
	.details = "Both versions can be launched until pin promote or pin rollback.",
	.flags = (const struct flag[]){{"sha256", 0, "HEX", "the new version's digest", .required = true}, {0}},
	.min_arguments = 1,
	.max_arguments = 1,
	.run = stage,
};
