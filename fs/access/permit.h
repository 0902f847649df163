/* What a session may do with a decided path. Each decide_ function gives 0, or the negative errno for the session. */
#pragma once

#include <sys/stat.h>

#include "access/decide.h"

/*
 * Whether a node that the kernel holds, of this S_IFMT type and kind, may be used for an operation. `ret_reason` is
 * REASON_MISSING for a failure that is no refusal.
 */
int decide_node(const struct decision *path, enum need need, mode_t type, enum synthetic_kind synthetic,
		enum reason *ret_reason);
enum need need_for_stat(mode_t type, enum synthetic_kind synthetic);
enum need need_for_open(int flags);
enum need need_for_lock(bool is_flock, short type);
/* Whether an open file gets a host descriptor of its own, which may be a passthrough one and then cannot be revoked. */
bool decision_allows_handle(const struct decision *path);
/* Whether its content may be put into the kernel's cache unasked. */
bool decision_may_prefetch(const struct decision *path);
/* Whether each lookup gives a node that holds one version of its content. */
bool decision_is_snapshot(const struct decision *path);
/* access(2), with its `mask`. The host's mode bits have their say after this, unless the node is synthetic. */
int decide_access(const struct decision *path, enum synthetic_kind synthetic, int mask);
/* Whether an extended attribute can be read or set, by its name and by its node. */
bool xattr_name_is_allowed(const char *name);
bool decision_shows_xattrs(const struct decision *path, mode_t type, enum synthetic_kind synthetic);
/* Whether fsync() of a directory reaches the host's. */
bool decision_may_sync_directory(const struct decision *path);
bool decision_may_open_directory(const struct decision *path);

/* For the log, when a change to the name is refused. `ret_rule` may be set to NULL. */
enum reason change_refusal_reason(const struct decision *path, const struct rule **ret_rule);
int decide_write(const struct decision *path);
int decide_mkdir(const struct decision *path);
int decide_symlink(const struct decision *parent, const struct decision *path);
/* By the S_IFMT bits of a new file. */
int decide_file_type(mode_t mode);
/* A change to the file itself, such as chmod() or link(), once decide_node() has allowed writing. */
int decide_modify(enum synthetic_kind synthetic);
/* link(), once both names may be written. */
int decide_link(const struct decision *from, const struct decision *to);

/* For a name that is removed, renamed or renamed over. */
int decide_remove(const struct decision *path);
/* unlink() and rmdir(), after decide_remove(). */
int decide_unlink(const struct decision *path);
/* rename(), after decide_remove() of both names. */
int decide_rename(const struct decision *from, const struct decision *to, unsigned flags);
/* rename() of a file of this type, after decide_remove() of both names. */
int decide_move(const struct decision *from, const struct decision *to_parent, const struct decision *to, mode_t type);
int decide_move_directory(const struct decision *from, const struct decision *to);
