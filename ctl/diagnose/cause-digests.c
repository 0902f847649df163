/*
 * Why a file of a verified skill is refused. As for a pin, there is one sentence for any user, and then the digests.
 * No hint includes the actual one, because a line that is ready to paste would approve whatever is there.
 */
#include "base/text.h"
#include "diagnose/cause.h"
#include "session/skill-audit.h"

#define SENTENCE "The skill's file is not the version the administrator approved, and it does not open."
#define TAMPERED "if not, someone may have tampered with it: tell the administrator, and install the skill again"

static bool blame_list(const struct rules *rules, struct cause *ret)
{
	static const char *const hints[] = {
		[LIVE_FILE_MISSING] = "put the approved list there, or correct \"skills.digests\" in the policy",
		[LIVE_FILE_UNREADABLE] = "make the list a regular file that the user of isoctl can read",
		[LIVE_FILE_CORRUPT] = "correct the list, or get it again from whoever approves the skills",
		[LIVE_FILE_WRITABLE] = "move the list to where no session can write it"};
	_cleanup_free_ char *path = position_path(rules->digests_position);

	return cause_set(ret,
			 xasprintf("the list of digests %s is %s (%s), so no skill's file opens", path,
				   live_file_state_name(rules->digests.state), rules->digests.cause),
			 hints[rules->digests.state]);
}

static bool blame_file(const struct walk *walk, int hash_result, struct cause *ret)
{
	if (S_ISLNK(walk->state.entry.stat.st.st_mode))
		return cause_set(
			ret,
			xstrdup("The skill's link is not one that the administrator approved, and it is not followed."),
			"a link must lead into a granted skill, and the list must have the same digests under "
			"both names; "
			"or replace the link with the approved file");
	if (hash_result == -EFBIG)
		return cause_set(ret, xstrdup("The skill's file is over the limit of 4 GiB, and it does not open."),
				 "keep it outside the skill, under a grant of its own");
	if (hash_result == -EINVAL)
		return cause_set(ret, xstrdup("The skill has a FIFO, socket or device there, and it does not open."),
				 "remove it from the skill; only regular files can be approved");
	if (!walk->state.decision.approved)
		return cause_set(
			ret,
			xstrdup("The skill's file is not one that the administrator approved, and it does not open."),
			"if it belongs to the skill, ask the administrator to review it and add it to the list, "
			"whose paths start at the list's own directory; " TAMPERED);
	return cause_set(ret, xstrdup(SENTENCE),
			 "if the skill was upgraded on purpose, ask the administrator to review it and update the "
			 "list; " TAMPERED);
}

bool cause_in_digests(const struct attempt *attempt, struct cause *ret)
{
	const struct walk *walk = &attempt->walk;
	_cleanup_host_ struct host host = {-1, -1};
	struct digest actual;
	int r;

	if (walk->reason != REASON_DIGEST_MISMATCH)
		return false;
	host_attach(&attempt->rules->spec, &host);
	r = audit_digest(&host, walk->stop, &actual);
	if (attempt->rules->digests.state != LIVE_FILE_OK)
		blame_list(attempt->rules, ret);
	else
		blame_file(walk, r, ret);
	if (walk->state.decision.approved)
		ret->expected = *walk->state.decision.approved;
	if (r == 0)
		ret->actual = actual;
	return true;
}
