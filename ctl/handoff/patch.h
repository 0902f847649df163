/*
 * Cutting the output of `git diff` into one section for each file, and reading the names and modes in its header. Pure.
 * libgit2 applies the hunks, but cannot be given the headers: it fails on empty files and on names with spaces.
 */
#pragma once

#include "handoff/judge.h"

#define HANDOFF_PATCH_LIMIT ((size_t)32 << 20)
#define HANDOFF_SECTION_LIMIT 50000

enum section_kind {
	SECTION_EDIT,
	SECTION_ADD,
	SECTION_DELETE,
	SECTION_RENAME,
	SECTION_COPY
};

struct section {
	enum section_kind kind;
	char *from, *to;             /* the same, but for a rename or copy; not checked for safety */
	unsigned old_mode, new_mode; /* 0 where the header gives none */
	bool binary;
	const char *body; /* its hunks, in the patch's own buffer */
	size_t body_length;
};

struct patch {
	struct section *sections;
	size_t count;
};

#define _cleanup_patch_ _cleanup_(patch_clear)

/*
 * git diff prints a NUL that comes late in a text file as it is. libgit2 would cut its copy of that line short, and
 * then read past its end. So a patch, and the text that it applies to, are handled in a spelling without NULs.
 */
void patch_hide_nuls(struct buffer *bytes);
void patch_restore_nuls(struct buffer *bytes);
/* Hides the NULs in `bytes`. `ret` starts as {0}, and must be cleared after a failure too. */
int patch_split(struct buffer *bytes, struct patch *ret, struct error *err);
void patch_clear(struct patch *patch);
