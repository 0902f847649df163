/* Owners and mode bits: those that a view shows, by which the kernel may check access, and those that a session may
 * set. */
#pragma once

#include <sys/stat.h>

#include "access/decide.h"

/* Who the session's processes are. */
struct session_user {
	uid_t uid;
	gid_t gid;
	bool is_policy_owner;   /* the ids are the policy's "owner", and not the server's */
	bool in_user_namespace; /* the view is mounted in one, which maps only `uid` and `gid` */
	gid_t *groups;
	int group_count;
};

/* Changes the host's owner and group in `st` to those that the session sees. */
void decide_shown_owner(const struct session_user *user, const struct decision *path, struct stat *st);
mode_t decide_synthetic_directory_mode(const struct decision *path, bool mounted_writable);

/* Whether a process without capabilities could search the host's directory. An ACL could say no, so it counts as no. */
bool decide_search(const struct session_user *user, uid_t uid, gid_t gid, const struct stat *directory, bool has_acl);

/* The group to give a new file, or -1 to leave the one that it has from its directory. */
gid_t decide_new_group(const struct stat *directory, gid_t caller_gid);

/* These give 0 or a negative errno. An id of -1 is not changed. */
int decide_chown(const struct session_user *user, uid_t uid, gid_t gid);
int decide_chmod(mode_t current, mode_t wanted);
/* A session never leaves a set-id program behind: these bits go from a file that it makes or opens for writing. */
mode_t mode_without_set_id(mode_t mode);
bool mode_is_set_id(mode_t mode);
