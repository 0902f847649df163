/*
 * The rules of sandbox-runtime on Linux, which Claude Code's sandbox is built on. An importer collects its lists here
 * in any order, and runtime_apply() turns them into rules of the draft.
 */
#pragma once

#include "import/glob.h"
#include "import/settings.h"

enum runtime_list {
	RUNTIME_DENY_READ,
	RUNTIME_DENY_ALWAYS, /* a credential, which no grant reopens */
	RUNTIME_DENY_WRITE,
	RUNTIME_ALLOW_READ,
	RUNTIME_ALLOW_WRITE,
};

/* A path as the settings have it. */
struct runtime_path {
	const char *key, *text; /* for messages */
	const char *glob;       /* if it differs from `text` */
	enum glob_syntax syntax;
	const struct location *base; /* of a relative path; the working directory if NULL */
};

struct runtime_entry {
	enum runtime_list list;
	char *label; /* "KEY: TEXT" */
	struct location location;
	bool widened;  /* a restriction that covers more than its glob */
	bool unhidden; /* an allowRead that took the place of a denied directory */
};

struct runtime {
	struct draft *draft;
	struct location directory, home;
	struct runtime_entry *entries;
	size_t count;
	struct strings names; /* read-only at the top of the working directory and of each write grant */
	size_t search_depth;
	bool allow_git_config;
	bool saw_relative;
};

#define _cleanup_runtime_ _cleanup_(runtime_clear)

struct runtime runtime_new(struct draft *draft, const char *directory);
void runtime_clear(struct runtime *runtime);
int runtime_add(struct runtime *runtime, enum runtime_list list, const struct runtime_path *path);
/* Adds a literal path that the tool itself supplies. */
void runtime_add_own(struct runtime *runtime, enum runtime_list list, const char *directory, const char *name);
/* Adds a list of built-in/, whose entries are globs. */
int runtime_add_built_in(struct runtime *runtime, enum runtime_list list, const char *const *globs);
/* Adds `filesystem` and `credentials` of `section`, which may be NULL. */
int runtime_read_section(struct runtime *runtime, json_t *section, const struct location *base, bool with_grants);
/* Adds notes for the rest of `section`, but for the keys in `known`. */
void runtime_note_section(struct runtime *runtime, json_t *section, const char *known);

/* Adds what sandbox-runtime keeps read-only in and beneath its working directory, as the host has it now. */
void runtime_find_protected(struct runtime *runtime);
/* Makes the draft's write grants read-only at the built-in names and at each denyWrite. */
void runtime_protect(struct runtime *runtime);
int runtime_apply(struct runtime *runtime);
