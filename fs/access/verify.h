/*
 * Verified skills. With "skills.digests", the list's entries hang in the tree beneath each skill's root, and whichever
 * grant wins there:
 *
 *   - nothing can be written, or mounted past the view;
 *   - a regular file is SYNTHETIC_VERIFIED if it is listed, and is served only as bytes that have the listed digest;
 *   - a link is followed only to a path for which the list has just what it has for the link;
 *   - a directory is as it would be without the list, and anything else is refused.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "access/reach.h"

/* A larger file is refused unread. */
#define VERIFIED_SIZE_LIMIT ((uint64_t)4 << 30)

/* Whether the host's file at a verified path is worth a look. Its bytes, or its text as a link, are checked later. */
bool verify_entry(const struct decision *decision, const struct stat *st);
/* Whether these are the approved bytes: a whole file, by its digest. */
bool verify_content(const struct decision *decision, const struct digest *actual);
/* Whether the session may follow a link with this text. True of any link that is not verified. */
bool verify_link(const struct tree *tree, const struct decision *link, const char *text);

/* What a SYNTHETIC_VERIFIED node keeps of the digest that it stands for; 0 for a path that has none. */
uint64_t verify_version(const struct decision *decision);
/* Whether a node of this type and kind stands for other content than the rules now allow at its path. */
bool verify_node_is_outdated(const struct decision *decision, mode_t type, enum synthetic_kind synthetic,
			     uint64_t version);

/* Whether a session could write the list. `writable` is a tree of all that any session can write. */
bool verify_list_is_writable(const struct tree *tree, const struct tree *writable, const struct position *list,
			     const struct native *natives, size_t native_count);
/* A `within` root whose skills the bind could show unchecked, or NULL. */
const struct position *verify_find_bypassed(const struct native *bind);
