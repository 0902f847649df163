#include "access/ownership.h"

#include <errno.h>

#include "access/entry.h"

void decide_shown_owner(const struct session_user *user, const struct decision *path, struct stat *st)
{
	bool member = false;

	if (user->is_policy_owner && path->rule && !rule_is_from_base_profile(path->rule)) {
		st->st_uid = user->uid;
		st->st_gid = user->gid;
	}
	if (!user->in_user_namespace)
		return;
	/* The kernel counts no unmapped id as the user's, and lets nobody write to a file that has one. */
	for (int i = 0; i < user->group_count; i++)
		member = member || user->groups[i] == st->st_gid;
	if (member || path->access == ACCESS_WRITE)
		st->st_gid = user->gid;
	if (path->access == ACCESS_WRITE)
		st->st_uid = user->uid;
}

mode_t decide_synthetic_directory_mode(const struct decision *path, bool mounted_writable)
{
	/* runc gives a tmpfs the mode of its mount point, whatever it is asked for. */
	if (path->exact && rule_is(path->rule, RULE_SCRATCH))
		return 01777;
	if (!decision_is_listable(path))
		return decision_may_hold_private(path) ? 0311 : 0111;
	/* Without the write bit, the kernel would not let a missing grant be made inside. */
	return mounted_writable ? 0755 : 0555;
}

bool decide_search(const struct session_user *user, uid_t uid, gid_t gid, const struct stat *directory, bool has_acl)
{
	bool member = directory->st_gid == gid;

	if (directory->st_uid == uid)
		return directory->st_mode & S_IXUSR;
	/* Only the server's own supplementary groups are known. An "owner" has none. */
	for (int i = 0; uid == user->uid && !user->is_policy_owner && i < user->group_count; i++)
		member = member || user->groups[i] == directory->st_gid;
	return !has_acl && directory->st_mode & (member ? S_IXGRP : S_IXOTH);
}

gid_t decide_new_group(const struct stat *directory, gid_t caller_gid)
{
	return directory->st_mode & S_ISGID ? (gid_t)-1 : caller_gid;
}

int decide_chown(const struct session_user *user, uid_t uid, gid_t gid)
{
	bool keeps_ids = (uid == (uid_t)-1 || uid == user->uid) && (gid == (gid_t)-1 || gid == user->gid);

	/* Without an "owner" the session has the server's ids, and the host decides. */
	return keeps_ids || !user->is_policy_owner ? 0 : -EPERM;
}

int decide_chmod(mode_t current, mode_t wanted)
{
	/* chmod(1) keeps a directory's set-id bits by naming them again. */
	mode_t kept = S_ISDIR(current) ? current : 0;

	if (S_ISLNK(current))
		return -EOPNOTSUPP;
	return wanted & ~kept & (S_ISUID | S_ISGID) ? -EPERM : 0;
}

mode_t mode_without_set_id(mode_t mode)
{
	return mode & ~(mode_t)(S_ISUID | S_ISGID);
}

bool mode_is_set_id(mode_t mode)
{
	/* S_ISGID without S_IXGRP gives no rights: it once asked for mandatory locks. */
	return mode & S_ISUID || (mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP);
}
