#include "policy/policy.h"

#include "base/alloc.h"
#include "base/text.h"
#include "policy/fields.h"
#include "policy/handoff.h"
#include "policy/network.h"
#include "policy/pointer.h"
#include "policy/session-db.h"
#include "policy/size-limits.h"

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

static json_t *read_version(struct policy_parser *parser, _unused_ const struct field *field, json_t *value)
{
	if (!json_is_number(value) || json_number_value(value) != 1)
		return field_invalid(parser, "must be the number 1, the only version that this isoview reads");
	return json_integer(1);
}

static json_t *read_pointer(struct policy_parser *parser, _unused_ const struct field *field, json_t *value)
{
	if (!json_is_string(value) || !pointer_is_valid(json_string_value(value)))
		return field_invalid(parser, "must be a JSON Pointer, such as \"/skills/*/rootDir\"");
	return json_incref(value);
}

/* An object with arbitrary keys whose values are strings. */
static json_t *read_string_map(struct policy_parser *parser, _unused_ const struct field *field, json_t *value)
{
	const char *key;
	json_t *member;

	if (!json_is_object(value))
		return field_invalid(parser, "must be an object whose values are strings");
	json_object_foreach (value, key, member)
		if (!json_is_string(member))
			return field_invalid(parser, "the value of \"%.100s\" must be a string", key);
	return json_object_size(value) ? json_incref(value) : json_null();
}

static bool check_variable(struct policy_parser *parser, const char *name)
{
	if (name && *name && !strpbrk(name, "= "))
		return true;
	return field_invalid(parser, "\"%.100s\" is not the name of an environment variable", name ? name : "");
}

static json_t *read_variable(struct policy_parser *parser, _unused_ const struct field *field, json_t *value)
{
	return check_variable(parser, json_string_value(value)) ? json_incref(value) : NULL;
}

static json_t *read_variables(struct policy_parser *parser, const struct field *field, json_t *value)
{
	const char *key;
	json_t *member;

	json_object_foreach (value, key, member)
		if (!check_variable(parser, key))
			return NULL;
	return read_string_map(parser, field, value);
}

static json_t *read_path_variables(struct policy_parser *parser, const struct field *field, json_t *value)
{
	_cleanup_json_ json_t *texts = read_variables(parser, field, value);
	_cleanup_json_ json_t *paths = json_object();
	const char *name;
	json_t *text;

	if (!json_is_object(texts))
		return TAKE(texts);
	json_object_foreach (texts, name, text) {
		json_t *path = field_path(parser, field, text);

		if (!path)
			return field_blame(parser, name);
		json_object_set_new(paths, name, path);
	}
	return TAKE(paths);
}

static json_t *read_env(struct policy_parser *parser, const struct field *field, json_t *value)
{
	_cleanup_json_ json_t *env = field_object(parser, field, value);
	const char *name;
	json_t *path;

	json_object_foreach (json_object_get(env, "paths"), name, path)
		if (json_object_get(json_object_get(env, "set"), name))
			return field_invalid(parser, "\"%.100s\" is in both \"set\" and \"paths\"", name);
	return TAKE(env);
}

/* For a key that is no part of the canonical policy. */
static json_t *read_nothing(_unused_ struct policy_parser *parser, _unused_ const struct field *field,
			    _unused_ json_t *value)
{
	return json_null();
}

static bool parse_owner(const char *text, uid_t *ret_uid, gid_t *ret_gid)
{
	_cleanup_free_ char *copy = xstrdup(text ? text : "");
	char *group = copy, *user = strsep(&group, ":");
	uint64_t uid, gid;

	if (text_to_number(user, UINT32_MAX - 1, &uid) < 0 ||
	    text_to_number(group ? group : user, UINT32_MAX - 1, &gid) < 0)
		return false;
	*ret_uid = (uid_t)uid;
	*ret_gid = (gid_t)gid;
	return true;
}

static json_t *read_owner(struct policy_parser *parser, _unused_ const struct field *field, json_t *value)
{
	uid_t uid;
	gid_t gid;

	if (!parse_owner(json_string_value(value), &uid, &gid))
		return field_invalid(parser, "must be \"UID\" or \"UID:GID\", in numbers and in quotes");
	return json_sprintf("%u:%u", uid, gid);
}

static json_t *read_recorded(struct policy_parser *parser, _unused_ const struct field *field, json_t *value)
{
	return field_choice(parser, &(struct field){.required = true, .choices = CHOICES("reads", "changes")}, value);
}

static json_t *read_bind(struct policy_parser *parser, const struct field *field, json_t *value)
{
	_cleanup_json_ json_t *object = json_is_object(value) ? json_incref(value) : json_pack("{s:O}", "path", value);

	return field_object(parser, field, object);
}

/* A path, or an object with "path" and options. Without options the canonical form is the path alone. */
static json_t *read_entry(struct policy_parser *parser, const struct field *field, json_t *value)
{
	_cleanup_json_ json_t *entry = NULL;

	if (!json_is_object(value))
		return field_path(parser, field->members, value);
	entry = field_object(parser, field, value);
	return json_object_size(entry) == 1 ? json_incref(json_object_get(entry, "path")) : TAKE(entry);
}

static const struct field skills_fields[] = {
	{"from", read_pointer, .required = true},
	{"within", field_list, .required = true, .element = field_path},
	{"take", field_choice, .choices = CHOICES("path", "name", "key")},
	{"digests", field_path},
	{0},
};

static const struct field bind_fields[] = {
	{"path", field_path, .required = true},
	{"write", field_flag},
	{"unfiltered", field_flag},
	{"from", field_path},
	{0},
};

static const struct field carve_out_fields[] = {
	{"path", field_path, .required = true, .pattern = PATTERN_CARVE_OUT},
	{"except", field_list, .element = field_path, .pattern = PATTERN_CARVE_OUT},
	{0},
};

static const struct field read_fields[] = {
	{"path", field_path, .required = true, .pattern = PATTERN_GRANT},
	{"native", field_flag},
	{0},
};

static const struct field private_fields[] = {
	{"path", field_path, .required = true, .pattern = PATTERN_GRANT},
	{"only_new", field_flag},
	{"native", field_flag},
	{0},
};

static json_t *read_private(struct policy_parser *parser, const struct field *field, json_t *value)
{
	_cleanup_json_ json_t *entry = read_entry(parser, field, value);

	if (json_get_bool(entry, "native") &&
	    (json_get_bool(entry, "only_new") || pattern_has_wildcard(policy_entry_path(entry))))
		return field_invalid(
			parser, "\"native\" mounts one directory, so it goes with no wildcard and no \"only_new\"");
	return TAKE(entry);
}

static const struct field env_fields[] = {
	{"keep", field_list, .element = read_variable},
	{"set", read_variables},
	{"paths", read_path_variables},
	{0},
};

static const struct field policy_fields[] = {
	{"version", read_version, .required = true},
	{"$schema", read_nothing},
	{"extends", read_nothing},
	{"manifest", field_path},
	{"skills", field_object, .members = skills_fields},
	{"session_db", session_db_read, .members = session_db_fields},
	{"read", field_list, .element = read_entry, .members = read_fields},
	{"write", field_list, .element = field_path, .pattern = PATTERN_GRANT},
	{"repository", field_path},
	{"deny", field_list, .element = read_entry, .members = carve_out_fields},
	{"absent", field_list, .element = read_entry, .members = carve_out_fields},
	{"private", field_list, .element = read_private, .members = private_fields},
	{"existence", field_choice, .choices = CHOICES("hidden", "shown")},
	{"bind", field_list, .element = read_bind, .members = bind_fields},
	{"scratch", field_list, .element = field_path},
	{"base", field_choice, .choices = CHOICES("system", "native", "none")},
	{"env", read_env, .members = env_fields},
	{"network", network_read},
	{"limits", field_object, .members = limits_fields},
	{"record", field_list, .element = read_recorded},
	{"owner", read_owner},
	{"handoff", field_object, .members = handoff_fields},
	{0},
};

static bool has_flagged_entry(const json_t *policy, const char *key, const char *flag)
{
	const json_t *entry;
	size_t i;

	json_array_foreach (json_object_get(policy, key), i, entry)
		if (json_get_bool(entry, flag))
			return true;
	return false;
}

int policy_canonical(json_t *document, const struct pattern_origin *origin, json_t **ret_policy, struct error *err)
{
	struct policy_parser parser = {.origin = origin, .err = err};
	_cleanup_json_ json_t *policy = field_object(&parser, &(struct field){.members = policy_fields}, document);

	if (!policy)
		return -1;
	if (json_object_get(policy, "skills") && !json_object_get(policy, "manifest")) {
		error_set(err, ERR_POLICY_INVALID, "\"skills\" are read from the manifest, so it needs \"manifest\"");
		error_detail(err, "key", json_string("skills"));
		return -1;
	}
	if (has_flagged_entry(policy, "private", "only_new") && !policy_shows_existence(policy)) {
		error_set(err, ERR_POLICY_INVALID, "private: \"only_new\" tells the session which names the host has");
		error_detail(err, "key", json_string("private"));
		return error_hint(err, "set \"existence\": \"shown\", or remove \"only_new\"");
	}
	*ret_policy = TAKE(policy);
	return 0;
}

int policy_expand(json_t *document, const struct pattern_origin *origin, json_t **ret_keys, struct error *err)
{
	struct policy_parser parser = {.origin = origin, .partial = true, .err = err};
	json_t *keys = field_object(&parser, &(struct field){.members = policy_fields}, document);

	if (!keys)
		return -1;
	json_object_del(keys, "$schema");
	json_object_del(keys, "extends");
	*ret_keys = keys;
	return 0;
}

int policy_complete(json_t *keys, json_t **ret_policy, struct error *err)
{
	return policy_canonical(keys, NULL, ret_policy, err);
}

const char *policy_entry_path(const json_t *entry)
{
	return json_is_object(entry) ? json_get_string(entry, "path") : json_string_value(entry);
}

bool policy_has_base(const json_t *policy, const char *base)
{
	return text_equal(json_get_string(policy, "base"), base);
}

bool policy_has_native(const json_t *policy)
{
	return policy_has_base(policy, "native") || has_flagged_entry(policy, "read", "native") ||
	       has_flagged_entry(policy, "private", "native");
}

bool policy_shows_existence(const json_t *policy)
{
	return json_object_get(policy, "existence");
}

bool policy_records(const json_t *policy, const char *what)
{
	const json_t *entry;
	size_t i;

	json_array_foreach (json_object_get(policy, "record"), i, entry)
		if (text_equal(json_string_value(entry), what))
			return true;
	return false;
}

bool policy_has_db_mode(const json_t *policy, const char *mode)
{
	return text_equal(json_get_string(json_object_get(policy, "session_db"), "mode"), mode);
}

void policy_write_patterns(const json_t *policy, struct strings *out)
{
	const char *handoff = json_get_string(json_object_get(policy, "handoff"), "dir");
	json_t *pattern;
	size_t i;

	json_array_foreach (json_object_get(policy, "write"), i, pattern)
		strings_add(out, json_string_value(pattern));
	if (handoff)
		strings_add(out, handoff);
}

bool policy_is_writable(const json_t *policy)
{
	return json_object_get(policy, "write") || json_object_get(policy, "handoff") ||
	       json_object_get(policy, "repository") || json_object_get(policy, "private") ||
	       policy_has_db_mode(policy, "private");
}

bool policy_owner(const json_t *policy, uid_t *ret_uid, gid_t *ret_gid)
{
	return parse_owner(json_get_string(policy, "owner"), ret_uid, ret_gid);
}
