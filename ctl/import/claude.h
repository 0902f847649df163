/* Shared by the claude-*.c files, which import Claude Code's settings.json as the rules of its sandboxed commands. */
#pragma once

#include "import/runtime.h"

/* Adds the Read and Edit rules and the additional directories. A rule's `/path` starts at `base`. */
int claude_read_permissions(struct runtime *runtime, const json_t *permissions, const struct location *base,
			    bool with_grants);
/* Adds a list of built-in/, with what it has in ~/.claude also in $CLAUDE_CONFIG_DIR. */
int claude_add_built_in(struct runtime *runtime, enum runtime_list list, const char *const *globs);
/* Adds what Claude Code always grants and restricts, and applies all. */
int claude_apply(struct runtime *runtime);
