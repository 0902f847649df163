#include "access/permit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "access/entry.h"
#include "access/exceptions.h"
#include "access/tree.h"
#include "base/text.h"

int decide_node(const struct decision *path, enum need need, mode_t type, enum synthetic_kind synthetic,
		enum reason *ret_reason)
{
	*ret_reason = decision_reason(path);
	if (!access_meets(path->access, need))
		return need == NEED_WRITE ? decide_write(path) : -EACCES;
	/* What the view generated under one policy is not the session's under a policy that would serve something else.
	 */
	if (synthetic_has_content(synthetic) && path->rule && path->rule->synthetic != synthetic) {
		*ret_reason = REASON_MISSING;
		return -ESTALE;
	}
	/* The host's own file, opened before the policy made it a shared store, holds the other sessions' rows. */
	if (!synthetic && S_ISREG(type) && rule_is(path->rule, RULE_PROJECTION)) {
		*ret_reason = REASON_OTHER_SESSION;
		return -EACCES;
	}
	return 0;
}

enum need need_for_stat(mode_t type, enum synthetic_kind synthetic)
{
	/* The kernel reads the attributes of whatever lies on the way to a grant or a mount. */
	return S_ISDIR(type) || S_ISLNK(type) || synthetic == SYNTHETIC_MOUNT_POINT ? NEED_TRAVERSE : NEED_READ;
}

enum need need_for_open(int flags)
{
	return (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) ? NEED_WRITE : NEED_READ;
}

enum need need_for_lock(bool is_flock, short type)
{
	/* As on the host, flock(LOCK_EX) needs no write access. */
	return !is_flock && type == F_WRLCK ? NEED_WRITE : NEED_READ;
}

bool decision_allows_handle(const struct decision *path)
{
	return path->access == ACCESS_WRITE;
}

bool decision_may_prefetch(const struct decision *path)
{
	return path->access == ACCESS_READ && !rule_is_uncached(path->rule);
}

bool decision_is_snapshot(const struct decision *path)
{
	return path->access == ACCESS_READ && decision_is_uncached(path);
}

enum reason change_refusal_reason(const struct decision *path, const struct rule **ret_rule)
{
	/* Inside a write grant, it is a carve-out nearby that stands in the way. */
	*ret_rule = path->access == ACCESS_WRITE ? NULL : path->rule;
	return path->access == ACCESS_WRITE ? REASON_DENY_RULE : decision_reason(path);
}

int decide_access(const struct decision *path, enum synthetic_kind synthetic, int mask)
{
	if ((mask & W_OK) && path->access != ACCESS_WRITE &&
	    !(synthetic == SYNTHETIC_DIRECTORY && decision_may_hold_private(path)))
		return decide_write(path);
	if (synthetic == SYNTHETIC_DIRECTORY)
		return (mask & R_OK) && !decision_is_listable(path) ? -EACCES : 0;
	if (synthetic == SYNTHETIC_VERIFIED)
		return 0;
	return synthetic == SYNTHETIC_MOUNT_POINT || (synthetic && (mask & X_OK)) ? -EACCES : 0;
}

bool xattr_name_is_allowed(const char *name)
{
	/* The other namespaces carry privileges, or name the host's users. */
	return text_after(name, "user.");
}

bool decision_shows_xattrs(const struct decision *path, mode_t type, enum synthetic_kind synthetic)
{
	/* No digest covers them. */
	return decision_may_read(path) && !synthetic && !S_ISLNK(type) && !path->verified;
}

bool decision_may_open_directory(const struct decision *path)
{
	/* bubblewrap opens each directory on the way to a mount point. READDIR is still refused. */
	return decision_is_listable(path) || position_leads_to_mount(path->position);
}

bool decision_may_sync_directory(const struct decision *path)
{
	/* SQLite syncs the directory of the private database, which the session may see only as an ancestor. */
	return path->access == ACCESS_WRITE || (path->position && path->position->leads_to_write);
}

int decide_file_type(mode_t mode)
{
	return S_ISCHR(mode) || S_ISBLK(mode) ? -EPERM : 0;
}

int decide_modify(enum synthetic_kind synthetic)
{
	return synthetic ? -EPERM : 0;
}

int decide_link(const struct decision *from, const struct decision *to)
{
	/* One file with a name on each side would put what is written to a private path at a path of the host. */
	return decision_is_private(from) != decision_is_private(to) ? -EXDEV : 0;
}

static bool is_bound(const struct decision *path)
{
	/* Under bubblewrap it is a mount point. Removing it would change a directory that may not be writable. */
	return path->position && path->position->is_bound;
}

int decide_unlink(const struct decision *path)
{
	return position_leads_to_mount(path->position) || is_bound(path) ? -EBUSY : 0;
}

int decide_rename(const struct decision *from, const struct decision *to, unsigned flags)
{
	if (is_bound(from) || is_bound(to))
		return -EBUSY;
	/* Reject RENAME_WHITEOUT: it creates a device node. */
	return flags & ~(unsigned)(RENAME_NOREPLACE | RENAME_EXCHANGE) ? -EINVAL : 0;
}

int decide_write(const struct decision *path)
{
	if (path->access == ACCESS_WRITE)
		return 0;
	return path->access == ACCESS_READ ? -EROFS : -EACCES;
}

int decide_mkdir(const struct decision *path)
{
	/* The missing parent of a write grant. Making it gives the session nothing but the way there. */
	if (path->access == ACCESS_READ && path->position && path->position->leads_to_write)
		return 0;
	return decide_write(path);
}

int decide_remove(const struct decision *path)
{
	/* Without the link, the carve-out that is spelled through it would stop covering its target. */
	if (path->access == ACCESS_WRITE && path->position && path->position->link_to_carve_out)
		return -EACCES;
	return decide_write(path);
}

int decide_symlink(const struct decision *parent, const struct decision *path)
{
	if (path->access != ACCESS_WRITE)
		return decide_write(path);
	/* A link in the place of a grant's root would be taken for the operator's, and move the grant. */
	if (parent->access != ACCESS_WRITE && !decision_is_private(path))
		return -EACCES;
	/* One on the way to a carve-out would lead what the host writes there to a place that the session reads. */
	return path->position && path->position->leads_to_restriction ? -EACCES : 0;
}

static bool has_more_restrictions(const struct decision *one, const struct decision *other)
{
	for (unsigned i = 0; i < one->active_count; i++)
		if (one->active[i]->leads_to_restriction && !decision_has_active(other, one->active[i]))
			return true;
	return false;
}

/*
 * With the same carve-outs partly matched at both ends, everything inside is judged as before. The contents are not
 * looked at: that would race with the host, and tell the session whether a denied file exists.
 */
int decide_move_directory(const struct decision *from, const struct decision *to)
{
	if (has_more_restrictions(from, to) || exceptions_reach_further(to, from))
		return -EACCES;
	/* A private directory and a host directory hold their deeper rules in different places. */
	if (decision_is_private(from) != decision_is_private(to))
		return -EXDEV;
	/* Nothing would escape, but files could be planted. EXDEV makes mv copy them, so that each is judged. */
	return has_more_restrictions(to, from) || exceptions_reach_further(from, to) ? -EXDEV : 0;
}

int decide_move(const struct decision *from, const struct decision *to_parent, const struct decision *to, mode_t type)
{
	if (S_ISDIR(type))
		return decide_move_directory(from, to);
	return S_ISLNK(type) ? decide_symlink(to_parent, to) : 0;
}
