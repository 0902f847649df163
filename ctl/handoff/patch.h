/*
 * Splits the output of `git diff` into one section for each file, and parses the names and modes in its header. Does no
 * I/O. libgit2 applies the hunks, but cannot be given the headers: it fails on empty files and on names with spaces.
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
	char *from, *to;             /* equal except in a rename or copy; not checked for safety */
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
 * git diff treats a file as text if its first NUL comes late, and prints that NUL raw. libgit2 would truncate its copy
 * of the line there, and then read past the end. So NULs are escaped, both in the patch and in the text it applies to.
 */
void patch_escape_nuls(struct buffer *bytes);
void patch_unescape_nuls(struct buffer *bytes);
/*
 * Escapes the NULs in `bytes`, which must outlive `ret`. `ret` starts as {0}, and must be cleared after a failure too.
 */
int patch_split(struct buffer *bytes, struct patch *ret, struct error *err);
void patch_clear(struct patch *patch);
