#include "policy/merge.h"

#include "policy/env.h"
#include "policy/fields.h"

struct merge merge_new(void)
{
	return (struct merge){json_object(), json_array()};
}

void merge_clear(struct merge *merge)
{
	json_decref(merge->keys);
	json_decref(merge->steps);
	*merge = (struct merge){0};
}

/* Changes no list or object of `later`. NOLINTNEXTLINE(misc-no-recursion): as deep as the table of keys. */
static void merge_object(json_t *into, json_t *later)
{
	const char *key;
	json_t *value;

	json_object_foreach (later, key, value) {
		json_t *earlier = json_object_get(into, key);

		if (json_is_array(earlier) && json_is_array(value))
			json_array_extend(earlier, value);
		else if (json_is_object(earlier) && json_is_object(value))
			merge_object(earlier, value);
		else
			json_object_set_new(into, key, json_deep_copy(value));
	}
}

static void remove_members(json_t *from, json_t *names)
{
	const char *name;
	json_t *value;

	json_object_foreach (names, name, value)
		json_object_del(from, name);
}

static void merge_keys(json_t *into, json_t *later)
{
	/* An environment variable has one value, whichever of the two keys gives it. */
	remove_members(policy_env_member(into, "set"), policy_env_member(later, "paths"));
	remove_members(policy_env_member(into, "paths"), policy_env_member(later, "set"));
	merge_object(into, later);
}

static json_t *last_step(const json_t *steps)
{
	return json_array_get(steps, json_array_size(steps) - 1);
}

void merge_add_keys(struct merge *merge, json_t *keys, bool in_profile)
{
	merge_keys(merge->keys, keys);
	if (in_profile)
		return;
	if (!last_step(merge->steps) || json_object_get(last_step(merge->steps), "profile"))
		json_array_append_new(merge->steps, json_object());
	merge_keys(last_step(merge->steps), keys);
}

void merge_add_profile(struct merge *merge, const char *name, json_t *variables)
{
	json_array_append_new(merge->steps, json_pack("{s:s, s:O}", "profile", name, "variables", variables));
}

/* Sorts lists, and leaves out what is empty. A default value stays: it overrides a profile's. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static json_t *normalize(json_t *value)
{
	_cleanup_json_ json_t *object = json_object();
	const char *key;
	json_t *member;

	if (json_is_array(value))
		return field_sorted(value);
	if (!json_is_object(value))
		return json_incref(value);
	json_object_foreach (value, key, member) {
		json_t *normal = normalize(member);

		if (!json_is_null(normal))
			json_object_set_new(object, key, normal);
	}
	return json_object_size(object) ? TAKE(object) : json_null();
}

json_t *merge_identity(const struct merge *merge, json_t *policy)
{
	_cleanup_json_ json_t *steps = json_array();
	bool has_profile = false;
	json_t *step;
	size_t i;

	json_array_foreach (merge->steps, i, step)
		has_profile = has_profile || json_object_get(step, "profile");
	if (!has_profile)
		return json_incref(policy);
	json_array_foreach (merge->steps, i, step) {
		_cleanup_json_ json_t *normal = normalize(step);

		json_object_del(normal, "version");
		if (json_object_size(normal) && !json_equal(normal, last_step(steps)))
			json_array_append(steps, normal);
	}
	/* The steps do not show all that decides it: an empty "forward", too, overrides a profile's "host". */
	if (json_is_object(json_object_get(merge->keys, "network")))
		json_array_append_new(steps, json_pack("{s:O?}", "network", json_object_get(policy, "network")));
	return TAKE(steps);
}
