#include "commands/pin-common.h"

#include "cli/output.h"

int digest_from_flags(struct call *call, struct digest *ret)
{
	if (digest_parse(call_option(call, "sha256"), ret) == 0)
		return 0;
	return call_usage(call, "--sha256 takes 64 hexadecimal digits, or one line from sha256sum, not \"%.200s\"",
			  call_option(call, "sha256"));
}

int output_pin(const struct call *call, json_t *pin)
{
	const char *name = json_get_string(pin, "name"), *staged = json_get_string(pin, "staged");

	if (call->json)
		return output_json(json_incref(pin));
	output_line(stdout, "%s accepts %s", name, json_get_string(pin, "digest"));
	if (staged)
		output_line(stdout, "%s accepts %s (staged)", name, staged);
	return 0;
}

int change_pin(struct call *call, int (*change)(struct store *, const char *, json_t **, struct error *))
{
	_cleanup_registry_ struct registry registry = {0};
	_cleanup_json_ json_t *pin = NULL;

	if (registry_open(&registry, &call->err) < 0 ||
	    change(registry.store, call->arguments[0], &pin, &call->err) < 0)
		return -1;
	return output_pin(call, pin);
}
