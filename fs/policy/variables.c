#include "policy/variables.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"

static size_t name_length(const char *text)
{
	size_t length = 0;

	while (isalpha((unsigned char)text[length]) || text[length] == '_' ||
	       (length && (isdigit((unsigned char)text[length]) || text[length] == '-')))
		length++;
	return length;
}

size_t variable_reference_length(const char *text)
{
	const char *name = text_after(text, "${");
	size_t length = name ? name_length(name) : 0;

	return length && name[length] == '}' ? length + strlen("${}") : 0;
}

static int name_variable(struct error *err, const char *name)
{
	error_detail(err, "variable", json_text(name));
	return -1;
}

int variables_assign(json_t *variables, const char *assignment, struct error *err)
{
	_cleanup_free_ char *name = xstrndup(assignment, strcspn(assignment, "="));
	const char *value = text_after(assignment + strlen(name), "=");

	if (!value || !*name || name[name_length(name)]) {
		error_set(err, ERR_POLICY_INVALID, "--var takes NAME=VALUE, not \"%.100s\"", assignment);
		error_record_hint(err, "a NAME starts with a letter or _, and may also hold digits and -");
	} else if (text_is_listed(VARIABLE_CWD " session HOME", name)) {
		error_set(err, ERR_POLICY_INVALID, "--var cannot set ${%s}, which is built in", name);
		error_record_hint(err, "choose another name%s",
				  text_equal(name, VARIABLE_CWD) ? ", or give the directory with --chdir" : "");
	} else if (!text_is_utf8(value)) {
		error_set(err, ERR_POLICY_INVALID, "the value of ${%.100s} is not valid UTF-8", name);
		error_record_hint(err, "give --var %.100s= a value in UTF-8", name);
	} else {
		return json_object_set_new(variables, name, json_string(value));
	}
	return name_variable(err, name);
}

void variables_set_cwd(json_t *variables, const char *directory)
{
	json_object_set_new(variables, VARIABLE_CWD,
			    json_string(directory && text_is_utf8(directory) ? directory : ""));
}

static bool has_control_character(const char *text)
{
	while (*text && !iscntrl((unsigned char)*text))
		text++;
	return *text;
}

const char *variables_get(const json_t *variables, const char *name, struct error *err)
{
	const char *value = json_get_string(variables, name);

	if (value && *value && !has_control_character(value))
		return value;
	if (text_equal(name, VARIABLE_CWD)) {
		error_set(err, ERR_POLICY_INVALID,
			  "${cwd} has no value: the working directory is gone, or its path is not printable UTF-8");
		error_record_hint(err, "change to another directory, or name one with --chdir");
	} else {
		error_set(err, ERR_POLICY_INVALID, "${%.100s} %s", name,
			  !value    ? "is not set"
			  : !*value ? "is empty"
				    : "holds a control character");
		error_record_hint(err, "give it a value with --var %.100s=VALUE; the environment is not consulted",
				  name);
	}
	name_variable(err, name);
	return NULL;
}

int variables_check(json_t *variables, struct error *err)
{
	const char *name;
	json_t *value;

	json_object_foreach (variables, name, value)
		if (!text_equal(name, VARIABLE_CWD) && !variables_get(variables, name, err))
			return -1;
	return 0;
}
