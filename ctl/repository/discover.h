/*
 * Finds the repository that holds a path, as git does, with one difference. An earlier session may have written a .git
 * file or a commondir, to have another repository granted. So a pointer counts only if its target points back.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* Paths without links. All are NULL where there is no repository. */
struct checkout {
	char *top;        /* the directory that holds .git; of a bare repository, that itself */
	char *git_dir;    /* NULL if .git does not point back, or `top` cannot be searched */
	char *common_dir; /* differs from git_dir in a linked worktree */
};

#define _cleanup_checkout_ _cleanup_(checkout_clear)

/* `path` has no links, and need not exist. */
void checkout_find(const char *path, struct checkout *ret);
void checkout_clear(struct checkout *checkout);

bool git_dir_exists(const char *path);
/* Where the .git in `top` leads, whether or not that points back. `links` is as for real_path(). */
char *git_dir_of(const char *top, struct strings *links);
/* What core.worktree names, as it does for a submodule, or NULL. */
char *git_dir_worktree(const char *git_dir, struct strings *links);
/* The directory that a linked worktree's record points to, or NULL. */
char *git_record_worktree(const char *record, struct strings *links);
