#include "commands/policy-flags.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/variables.h"
#include "session/dirs.h"

static const char *const adding_flags[] = {"read", "write", "deny", "env", "net", "record"};

/* Only a command that starts a program has these options. Elsewhere --write means something else. */
static bool adds_to_policy(const struct call *call)
{
	return call->command->takes_program;
}

static json_t *ensure_member(json_t *object, const char *key, json_t *(*make)(void))
{
	if (!json_object_get(object, key))
		json_object_set_new(object, key, make());
	return json_object_get(object, key);
}

/* Adds the values of --`flag` to `document`, under the key that the option stands for. */
static int add_flags(struct call *call, json_t *document, const char *flag)
{
	const struct strings *values = call_options(call, flag);

	for (size_t i = 0; i < values->count; i++) {
		const char *value = values->items[i], *equals = strchr(value, '=');

		if (!text_is_utf8(value))
			return error_set(&call->err, ERR_POLICY_INVALID, "the value of --%s is not valid UTF-8", flag);
		if (text_equal(flag, "net"))
			json_object_set_new(document, "network", json_string("host"));
		else if (text_equal(flag, "record"))
			json_object_set_new(document, "record", json_pack("[s, s]", "reads", "changes"));
		else if (!text_equal(flag, "env"))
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
	return 0;
}

static int read_variables(struct call *call, const char *directory, json_t *variables)
{
	const struct strings *assignments = call_options(call, "var");
	const char *given = call_option(call, "chdir");
	_cleanup_free_ char *absolute = given && *given ? path_absolute(given) : NULL;
	_cleanup_free_ char *resolved = absolute ? realpath(absolute, NULL) : NULL;

	/* Without links, as getcwd() gives it. A directory that only the sandbox has stays as it is spelled. */
	if (given)
		variables_set_cwd(variables, resolved ? resolved : absolute);
	else if (!json_object_get(variables, VARIABLE_CWD))
		variables_set_cwd(variables, directory);
	for (size_t i = 0; i < assignments->count; i++)
		if (variables_assign(variables, assignments->items[i], &call->err) < 0)
			return -1;
	return 0;
}

bool policy_flags_given(const struct call *call)
{
	for (size_t i = 0; i < COUNT_OF(adding_flags); i++)
		if (adds_to_policy(call) && call_option(call, adding_flags[i]))
			return true;
	return call_option(call, "policy") || call_option(call, "profile");
}

int policy_flags_require(struct call *call)
{
	if (call_option(call, "policy") || call_option(call, "profile"))
		return 0;
	return call_usage(call, "%s needs --policy or --profile", call->command->name);
}

int policy_flags_load_with(struct call *call, const char *file, json_t *earlier, policy_loader *load,
			   struct loaded_policy *ret)
{
	_cleanup_json_ json_t *extends = json_from_strings(call_options(call, "profile"));
	_cleanup_json_ json_t *variables = json_is_object(earlier) ? json_copy(earlier) : json_object();
	_cleanup_json_ json_t *additions = json_object();
	_cleanup_free_ char *directory = getcwd(NULL, 0);
	struct policy_request request = {file, .extends = extends, .additions = additions,
					 .origin = {dirs_home(), directory, variables}};

	for (size_t i = 0; adds_to_policy(call) && i < COUNT_OF(adding_flags); i++)
		if (add_flags(call, additions, adding_flags[i]) < 0)
			return -1;
	return read_variables(call, directory, variables) < 0 ? -1 : load(&request, ret, &call->err);
}

int policy_flags_load(struct call *call, const char *file, json_t *earlier, struct loaded_policy *ret)
{
	return policy_flags_load_with(call, file, earlier, policy_load, ret);
}

int policy_from_flags(struct call *call, struct loaded_policy *ret)
{
	return policy_flags_load(call, call_option(call, "policy"), NULL, ret);
}
