/*
 * Scoped cleanup for libgit2's objects, and git_error_last() as a struct error. Only for code that runs in
 * isoview-collect, so that the other programs do not load libgit2.
 */
#pragma once

#include <git2.h>

#include "base/error.h"

#define DEFINE_GIT_CLEANUP(type)                                                                                       \
	static inline void release_##type(git_##type **slot)                                                           \
	{                                                                                                              \
		git_##type##_free(*slot);                                                                              \
	}
#define _cleanup_git_(type) _cleanup_(release_##type)

/* clang-format off */
DEFINE_GIT_CLEANUP(blob)
DEFINE_GIT_CLEANUP(commit)
DEFINE_GIT_CLEANUP(diff)
DEFINE_GIT_CLEANUP(index)
DEFINE_GIT_CLEANUP(odb)
DEFINE_GIT_CLEANUP(patch)
DEFINE_GIT_CLEANUP(reference)
DEFINE_GIT_CLEANUP(repository)
DEFINE_GIT_CLEANUP(signature)
DEFINE_GIT_CLEANUP(tree)
DEFINE_GIT_CLEANUP(treebuilder)
/* clang-format on */

static inline int error_from_git(struct error *err, enum error_code code)
{
	const git_error *last = git_error_last();

	return error_set(err, code, "%s", last ? last->message : "libgit2 gives no reason");
}

#define error_set_git(err, code, ...) (error_from_git(err, code), error_prefix(err, __VA_ARGS__))
