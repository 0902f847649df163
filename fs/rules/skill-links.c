/*
 * The names in /.isoview/skills. A skill's link has the last name of its root. Skills that share that name take in the
 * directories above it until they differ, as in plover-1.0.0 and heron-1.0.0. The manifest's order plays no part.
 */
#include <limits.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/place.h"

/* After this many components, a part of the digest of the root's path tells skills apart. */
#define COMPONENT_LIMIT 4
#define DIGEST_DIGITS 32
/* Stands for the owner of a name that two skills want, or that one has. A skill's position is never at 0. */
#define NO_OWNER 0

static char *join_last_components(const char *path, size_t count)
{
	_cleanup_free_ char *copy = xstrdup(path);
	_cleanup_strings_ struct strings names = {0};
	struct buffer joined = {0};

	component_foreach (name, copy)
		if (!text_equal(name, "."))
			strings_add(&names, name);
	for (size_t i = names.count > count ? names.count - count : 0; i < names.count; i++) {
		const char *name = names.items[i];

		/* With a dot in front, the link would be missed by `*`. */
		buffer_printf(&joined, "%s%s", joined.length ? "-" : "",
			      joined.length || count == 1 ? name : name + strspn(name, "."));
	}
	return buffer_take(&joined);
}

static char *candidate(const struct skill *skill, size_t count)
{
	_cleanup_free_ char *real = position_path(skill->position);

	if (count <= COMPONENT_LIMIT)
		return join_last_components(text_equal(skill->name, "..") ? real : skill->root, count);
	return xasprintf("%.*s-%.*s", NAME_MAX - DIGEST_DIGITS - 1, path_name(real), DIGEST_DIGITS,
			 digest_of(real, strlen(real)).hex);
}

/* By its directory, so that a skill that the manifest names twice does not compete with itself. */
static json_int_t owner_id(const struct skill *skill)
{
	return (json_int_t)(uintptr_t)skill->position;
}

static bool wants_link(const struct skill *skill)
{
	return skill->state != SKILL_REFUSED && !skill->link;
}

/* `owners` has each name that has been wanted so far. */
static void run_round(struct rules *rules, size_t count, json_t *owners)
{
	_cleanup_free_ char **wanted = xcalloc(rules->skill_count, sizeof(char *));

	for (size_t i = 0; i < rules->skill_count; i++) {
		json_int_t id = owner_id(&rules->skills[i]);
		const json_t *owner;

		if (!wants_link(&rules->skills[i]))
			continue;
		wanted[i] = candidate(&rules->skills[i], count);
		owner = json_object_get(owners, wanted[i]);
		json_object_set_new_nocheck(owners, wanted[i],
					    json_integer(!owner || json_integer_value(owner) == id ? id : NO_OWNER));
	}
	for (size_t i = 0; i < rules->skill_count; i++) {
		if (wanted[i] && strlen(wanted[i]) <= NAME_MAX &&
		    json_get_integer(owners, wanted[i]) == owner_id(&rules->skills[i]))
			rules->skills[i].link = TAKE(wanted[i]);
		free(wanted[i]);
	}
}

void name_skill_links(struct rules *rules)
{
	_cleanup_json_ json_t *owners = json_object();

	for (size_t count = 1; count <= COMPONENT_LIMIT + 1; count++)
		run_round(rules, count, owners);
}
