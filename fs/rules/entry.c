#include "rules/entry.h"

#include <limits.h>
#include <string.h>

bool entry_needs_host(const struct decision *decision)
{
	if (decision->access == ACCESS_ANCESTOR)
		return decision_is_speculative(decision) || decision->literal->shown_link;
	return decision->access >= ACCESS_READ && decision->rule->kind != RULE_OWN;
}

static void refuse(struct view_entry *entry, int error, enum reason reason)
{
	entry->error = error;
	entry->reason = reason;
}

static int stat_entry(const struct rules *rules, int dir_fd, const char *name, struct host_stat *ret)
{
	int r = dir_fd < 0 ? dir_fd : host_stat(dir_fd, name, ret);

	/* The decision knows isoview's directories by their paths; a bind mount on the host gives them others. */
	for (size_t i = 0; r == 0 && i < COUNT_OF(rules->reserved); i++)
		if (rules->reserved[i].st.st_mode && host_same_file(ret, &rules->reserved[i]))
			r = -EDEADLK;
	return r;
}

static void probe_granted(const struct rules *rules, const struct decision *decision, int dir_fd, const char *name,
			  struct view_entry *ret)
{
	int r = stat_entry(rules, dir_fd, name, &ret->stat);

	/* The sandbox needs its mount points whatever the host has, and none is made on the host. */
	if (decision->literal && decision->literal->holds_mount && (r < 0 || !S_ISDIR(ret->stat.st.st_mode)))
		ret->made = MADE_DIRECTORY;
	else if (r == 0)
		ret->made = decision->rule->kind == RULE_PROJECTION ? MADE_PROJECTION : MADE_NOTHING;
	else if (r == -EDEADLK)
		refuse(ret, -EACCES, REASON_RESERVED);
	else if (r == -EACCES || r == -EPERM)
		refuse(ret, -EACCES, REASON_HOST_PERMISSIONS);
	else if (r == -ELOOP)
		refuse(ret, -EACCES, REASON_NO_GRANT); /* a link on the way, which the grant does not follow */
	else
		refuse(ret, r == -ENOTDIR ? -ENOENT : r, REASON_MISSING);
}

void entry_probe(const struct rules *rules, const struct decision *decision, int dir_fd, const char *name,
		 struct view_entry *ret)
{
	const struct rule *rule = decision->rule;

	*ret = (struct view_entry){0};
	if (decision->access <= ACCESS_ABSENT) {
		refuse(ret, decision->access == ACCESS_ABSENT ? -ENOENT : -EACCES, decision_reason(decision));
	} else if (strlen(name) > NAME_MAX) {
		refuse(ret, -ENAMETOOLONG, REASON_MISSING);
	} else if (decision->access >= ACCESS_READ && rule->kind == RULE_OWN) {
		ret->made = rule->made;
		if (!decision->exact)
			refuse(ret, -ENOENT, REASON_MISSING);
	} else if (decision->access >= ACCESS_READ) {
		probe_granted(rules, decision, dir_fd, name, ret);
	} else if (decision->exact && rule->kind == RULE_BIND && decision->literal->host == HOST_OTHER) {
		ret->made = MADE_FILE;
	} else if (!entry_needs_host(decision) || stat_entry(rules, dir_fd, name, &ret->stat) < 0 ||
		   !S_ISLNK(ret->stat.st.st_mode)) {
		ret->made = MADE_DIRECTORY;
	}
}

mode_t entry_type(const struct view_entry *entry)
{
	if (entry->error)
		return 0;
	if (!entry->made)
		return entry->stat.st.st_mode & S_IFMT;
	return entry->made == MADE_DIRECTORY ? S_IFDIR : entry->made == MADE_LINK ? S_IFLNK : S_IFREG;
}

bool entry_is_refusal(const struct view_entry *entry)
{
	return entry->error && entry->reason != REASON_MISSING;
}

bool entry_is_listable(const struct decision *decision)
{
	/* An empty listing would claim that there is nothing there. */
	if (decision->access == ACCESS_ANCESTOR)
		return !decision->rule || (decision->rule->kind != RULE_BIND && decision->rule->kind != RULE_RESERVED);
	return decision->access > ACCESS_ANCESTOR;
}
