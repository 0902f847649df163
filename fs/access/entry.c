#include "access/entry.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "access/existence.h"
#include "access/tree.h"
#include "access/verify.h"

bool decision_needs_host(const struct decision *decision)
{
	if (decision->access == ACCESS_ANCESTOR)
		return decision_is_pattern_ancestor(decision) || decision->position->link_to_grant;
	return decision_may_read(decision) && decision->rule->kind != RULE_INFO;
}

static void refuse(struct view_entry *entry, int error, enum reason reason)
{
	entry->error = error;
	entry->reason = reason;
}

/* Whether a private directory has to be there, because something that exists lies beneath it. */
static bool holds_deeper_grant(const struct decision *decision)
{
	const struct position *position = decision_is_private(decision) ? decision->position : NULL;

	position_foreach_child (child, position)
		if (child->leads_to_grant &&
		    (position_exists(child) || child->leads_to_write || child->leads_to_private))
			return true;
	return false;
}

static void decide_granted(const struct decision *decision, int host_result, struct view_entry *entry)
{
	/* The sandbox needs its mount points whatever the host has, and none is made on the host. */
	if ((position_leads_to_mount(decision->position) && (host_result < 0 || !S_ISDIR(entry->stat.st.st_mode))) ||
	    (host_result == -ENOENT && holds_deeper_grant(decision)))
		entry->synthetic = SYNTHETIC_DIRECTORY;
	else if (host_result == 0 && decision->verified && !verify_entry(decision, &entry->stat.st))
		refuse(entry, -EACCES, REASON_DIGEST_MISMATCH);
	else if (host_result == 0 && decision->verified)
		entry->synthetic = S_ISREG(entry->stat.st.st_mode) ? SYNTHETIC_VERIFIED : SYNTHETIC_NONE;
	else if (host_result == 0)
		entry->synthetic = decision->rule->kind == RULE_PROJECTION ? SYNTHETIC_PROJECTION : SYNTHETIC_NONE;
	else if (host_result == -EDEADLK)
		refuse(entry, -EACCES, REASON_RESERVED); /* host_stat() found a view, procfs or the like */
	else if (host_result == -EACCES || host_result == -EPERM)
		refuse(entry, -EACCES, REASON_HOST_PERMISSIONS);
	else if (host_result == -ELOOP)
		refuse(entry, -EACCES, REASON_NO_GRANT); /* a link on the way, which the grant does not follow */
	else
		refuse(entry, host_result == -ENOTDIR ? -ENOENT : host_result, REASON_MISSING);
}

/* An ancestor is a synthetic directory, so that it shows nothing of the host's; unless it is a link to a grant. */
static enum synthetic_kind ancestor_kind(const struct decision *decision, int host_result, mode_t host_mode)
{
	if (decision->exact && decision->rule->from_command_line)
		return decision->rule->synthetic;
	if (decision->exact && decision->rule->kind == RULE_BIND && decision->rule->source->host == HOST_OTHER)
		return SYNTHETIC_MOUNT_POINT;
	return decision_needs_host(decision) && host_result == 0 && S_ISLNK(host_mode) ? SYNTHETIC_NONE
										       : SYNTHETIC_DIRECTORY;
}

void decide_entry(const struct decision *decision, const char *name, int host_result, struct view_entry *entry)
{
	if (decision_is_missing_on_host(decision)) {
		refuse(entry, -ENOENT, REASON_MISSING);
	} else if (!decision_may_traverse(decision)) {
		refuse(entry, decision->access == ACCESS_ABSENT ? -ENOENT : -EACCES, decision_reason(decision));
	} else if (strlen(name) > NAME_MAX || decision->depth > PATH_DEPTH_LIMIT) {
		refuse(entry, -ENAMETOOLONG, REASON_MISSING);
	} else if (!decision_may_read(decision)) {
		entry->synthetic = ancestor_kind(decision, host_result, entry->stat.st.st_mode);
	} else if (decision->rule->kind == RULE_INFO) {
		entry->synthetic = decision->rule->synthetic;
		if (!decision->exact)
			refuse(entry, -ENOENT, REASON_MISSING);
	} else {
		decide_granted(decision, host_result, entry);
	}
}

mode_t entry_type(const struct view_entry *entry)
{
	if (entry->error)
		return 0;
	if (!entry->synthetic)
		return entry->stat.st.st_mode & S_IFMT;
	return entry->synthetic == SYNTHETIC_DIRECTORY ? S_IFDIR
	       : entry->synthetic == SYNTHETIC_LINK    ? S_IFLNK
						       : S_IFREG;
}

bool entry_is_refusal(const struct view_entry *entry)
{
	return entry->error && entry->reason != REASON_MISSING;
}

bool decision_is_listable(const struct decision *decision)
{
	/* An empty listing would claim that there is nothing there. */
	if (decision->access == ACCESS_ANCESTOR)
		return !rule_is(decision->rule, RULE_BIND) && !rule_is(decision->rule, RULE_RESERVED);
	return decision_may_read(decision);
}

enum listed_from decide_listing(const struct decision *child)
{
	if (!decision_is_visible(child))
		return LISTED_NEVER;
	if (position_leads_to_grant(child->position))
		return child->rule && child->rule->unlisted ? LISTED_NEVER : LISTED_FROM_RULES;
	/* Listing every directory that a pattern could match beneath would give away names that are not granted. */
	return decision_is_pattern_ancestor(child) ? LISTED_IF_GRANT_BENEATH : LISTED_FROM_HOST;
}

bool entry_is_listed(const struct view_entry *entry)
{
	/* As on the host, a name is listed although its own mode bits keep the caller from it. So is a file that
	 * fails verification: a copy of the skill must fail, and not quietly lack it. */
	return entry->error != -ENOENT && (!entry_is_refusal(entry) || entry->reason == REASON_HOST_PERMISSIONS ||
					   entry->reason == REASON_DIGEST_MISMATCH);
}
