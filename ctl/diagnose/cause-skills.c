/* Why a skill is not there: the manifest, the `within` roots, or the skill's own directory. */
#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "diagnose/cause.h"
#include "diagnose/roots.h"

#define INFO_SKILLS INFO_DIRECTORY "/skills"

static bool blame_manifest(const struct rules *rules, struct cause *ret)
{
	static const char *const hints[] = {
		[LIVE_FILE_MISSING] = "write the manifest, or correct the session's id or \"manifest\" in the policy",
		[LIVE_FILE_UNREADABLE] = "make the manifest a regular file that the user of isoctl can read",
		[LIVE_FILE_CORRUPT] = "write the manifest again, as valid JSON"};
	_cleanup_free_ char *path = NULL;

	if (rules->manifest.state == LIVE_FILE_NONE || rules->manifest.state == LIVE_FILE_OK)
		return false;
	path = position_path(rules->manifest_position);
	return cause_set(ret,
			 xasprintf("the manifest %s is %s (%s), so it grants no skill", path,
				   live_file_state_name(rules->manifest.state), rules->manifest.cause),
			 hints[rules->manifest.state]);
}

bool cause_in_manifest(const struct attempt *attempt, struct cause *ret)
{
	const struct rules *rules = attempt->rules;

	return !attempt->question.write && rules->manifest_position &&
	       attempt->walk.state.decision.position == rules->manifest_position && blame_manifest(rules, ret);
}

static bool asks_for(const struct attempt *attempt, const struct skill *skill)
{
	_cleanup_free_ char *own_link = path_join(INFO_SKILLS, skill->link ? skill->link : skill->name);

	return (*skill->name && path_covers(own_link, attempt->walk.resolved)) ||
	       (*skill->root == '/' &&
		(root_covers(skill->root, attempt->walk.resolved) || root_covers(skill->root, attempt->question.path)));
}

static bool blame_skill(const struct rules *rules, const struct skill *skill, struct cause *ret)
{
	bool by_name = json_object_get(json_object_get(rules->spec.policy, "skills"), "take");

	if (skill->state == SKILL_MISSING)
		return cause_set(ret,
				 xasprintf("the manifest names the skill %s, but its directory %s is missing",
					   skill->name, skill->root),
				 "install the skill there, or correct the manifest");
	return cause_set(
		ret, xasprintf("the manifest names the skill %s, but it is refused: %s", skill->root, skill->cause),
		by_name ? "name a directory that lies directly in one of \"skills.within\", or correct \"skills.take\""
		: *skill->root != '/'
			? "write the skill's whole path in the manifest; ~ is not expanded there"
			: "keep the skill beneath a directory of \"skills.within\", or add its parent to that list");
}

bool cause_in_skills(const struct attempt *attempt, struct cause *ret)
{
	const struct rules *rules = attempt->rules;
	const struct walk *walk = &attempt->walk;
	bool by_name = text_after(walk->stop, INFO_SKILLS "/");

	if (walk->reason != REASON_NO_GRANT && walk->reason != REASON_MISSING)
		return false;
	for (size_t i = 0; i < rules->skill_count; i++)
		if ((rules->skills[i].state == SKILL_MISSING || rules->skills[i].state == SKILL_REFUSED) &&
		    asks_for(attempt, &rules->skills[i]))
			return blame_skill(rules, &rules->skills[i], ret);
	for (size_t i = 0; by_name && i < rules->skill_count; i++)
		if (rules->skills[i].link && text_equal(path_name(walk->stop), rules->skills[i].name) &&
		    !text_equal(rules->skills[i].link, rules->skills[i].name))
			return cause_set(ret,
					 xasprintf("several skills are named %s, so each has a longer link, such as %s",
						   rules->skills[i].name, rules->skills[i].link),
					 "list " INFO_SKILLS " for their names");
	/* A link from one skill to another is the link's fault. */
	if (walk_granted_link(walk))
		return false;
	if (!by_name && (walk->reason != REASON_NO_GRANT || !roots_hold(&rules->spec, walk->resolved)))
		return false;
	if (!json_object_get(rules->spec.policy, "skills"))
		return cause_set(ret, xstrdup("the policy has no \"skills\", so no skill is granted"),
				 "add \"manifest\" and \"skills\" to the policy");
	return blame_manifest(rules, ret) ||
	       cause_set(ret,
			 xasprintf("%s is in none of the skills that the manifest names at %s", walk->resolved,
				   json_get_string(json_object_get(rules->spec.policy, "skills"), "from")),
			 "name the skill in the manifest; it opens at once");
}
