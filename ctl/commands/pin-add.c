#include "cli/confirm.h"
#include "cli/output.h"
#include "commands/pin-common.h"

static int confirm_digest(struct call *call, const struct launcher *launcher, struct digest *ret)
{
	if (!confirm_is_possible()) {
		error_set(&call->err, ERR_CONFIRMATION_NEEDED, "there is no --sha256, and no terminal on which to ask");
		return error_hint(&call->err, "pass the checksum that the launcher's publisher gives, with --sha256");
	}
	output_line(stderr, "%s has the SHA-256 digest", launcher->path);
	output_line(stderr, "  %s", launcher->digest.hex);
	if (!confirm("Is that the checksum that its publisher gives, and do you approve it?")) {
		error_set(&call->err, ERR_CONFIRMATION_NEEDED, "the launcher was not approved, and nothing was pinned");
		return error_hint(&call->err, "compare the digest with the publisher's, and run this again");
	}
	*ret = launcher->digest;
	return 0;
}

static int add(struct call *call)
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_launcher_ struct launcher *launcher = NULL;
	_cleanup_json_ json_t *pin = NULL;
	bool given = call_option(call, "sha256");
	struct error *err = &call->err;
	struct digest digest;

	if ((given && digest_from_flags(call, &digest) < 0) || registry_open(&registry, err) < 0 ||
	    pin_prepare(registry.store, call->arguments[0], call->arguments[1], &launcher, err) < 0 ||
	    (!given && confirm_digest(call, launcher, &digest) < 0) ||
	    pin_add(registry.store, launcher, digest.hex, &pin, err) < 0)
		return -1;
	return output_pin(call, pin);
}

const struct command command_pin_add = {
	.name = "pin add",
	.usage = "NAME PATH --sha256 HEX",
	.summary = "Approve a launcher by its SHA-256 digest",
	.details = "The file must have that digest. On a terminal, without --sha256, it shows the file's digest and "
		   "asks.\n"
		   "Links in PATH are followed anew at each launch.",
	.flags = (const struct flag[]){{"sha256", 0, "HEX", "the digest, or a whole line from sha256sum"}, {0}},
	.min_arguments = 2,
	.max_arguments = 2,
	.run = add,
};
