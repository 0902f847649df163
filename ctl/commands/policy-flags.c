#include "commands/policy-flags.h"

#include "base/alloc.h"
#include "base/text.h"
#include "policy/policy.h"
#include "session/dirs.h"

static json_t *ensure_member(json_t *object, const char *key, json_t *(*make)(void))
{
	if (!json_object_get(object, key))
		json_object_set_new(object, key, make());
	return json_object_get(object, key);
}

/* Adds the values of --`flag` to the policy. Returns 1 if there were any, 0 if none, or -1. */
static int add_flags(struct call *call, json_t *document, const char *flag)
{
	const struct strings *values = call_options(call, flag);

	for (size_t i = 0; i < values->count; i++) {
		const char *value = values->items[i], *equals = strchr(value, '=');

		if (!text_is_utf8(value))
			return error_set(&call->err, ERR_POLICY_INVALID, "the value of --%s is not valid UTF-8", flag);
		if (strcmp(flag, "env") != 0)
			json_array_append_new(ensure_member(document, flag, json_array), json_string(value));
		else if (equals)
			json_object_setn_new(
				ensure_member(ensure_member(document, "env", json_object), "set", json_object), value,
				(size_t)(equals - value), json_string(equals + 1));
		else
			json_array_append_new(
				ensure_member(ensure_member(document, "env", json_object), "keep", json_array),
				json_string(value));
	}
	return values->count > 0;
}

int policy_from_flags(struct call *call, json_t **ret_policy)
{
	static const char *const flags[] = {"read", "write", "deny", "env"};
	const char *file = call_option(call, "policy");
	_cleanup_json_ json_t *document = file ? NULL : json_pack("{s:i}", "version", 1);
	_cleanup_free_ char *directory = getcwd(NULL, 0);
	int added = call_option(call, "net") != NULL;

	if (file && policy_read_file(file, dirs_home(), &document, &call->err) < 0)
		return -1;
	if (added)
		json_object_set_new(document, "network", json_string("host"));
	for (size_t i = 0; i < COUNT_OF(flags); i++) {
		int r = add_flags(call, document, flags[i]);

		if (r < 0)
			return -1;
		added += r;
	}
	if (!added) {
		*ret_policy = file ? TAKE(document) : NULL;
		return 0;
	}
	if (policy_canonical(document, &(struct pattern_origin){dirs_home(), directory}, ret_policy, &call->err) < 0)
		return error_prefix(&call->err, "the command line");
	return 0;
}
