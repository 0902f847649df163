/*
 * Checks a hand-off's paths, size and commit message against its stored terms (session/handoff-terms.h). The functions
 * are pure, and accept arbitrary bytes.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/json.h"

#define HANDOFF_MESSAGE_LIMIT ((size_t)16 << 10)

#define MODE_FILE 0100644
#define MODE_PROGRAM 0100755
#define MODE_LINK 0120000
#define MODE_SUBMODULE 0160000

enum violation {
	VIOLATION_NONE,
	VIOLATION_UNSAFE_PATH,
	VIOLATION_OUTSIDE_ALLOW,
	VIOLATION_INSIDE_REFUSE,
	VIOLATION_SYMLINK,
	VIOLATION_SUBMODULE,
	VIOLATION_CI_WORKFLOW,
	VIOLATION_LOCK_FILE,
	VIOLATION_GIT_FILE,
};

/* What counts against max_files, max_added_lines and max_added_bytes. */
struct cost {
	uint64_t files, lines, bytes;
};

/* Whether a checkout of the path stays inside the work tree and out of .git, on any common filesystem. */
bool handoff_path_is_safe(const char *path);
/* Checks only that the path is safe, inside "allow" and outside "refuse". That is enough for the source of a copy. */
enum violation handoff_judge_allow_refuse(const json_t *terms, const char *path);
/* All checks for a path that changes. `mode` is its new git mode, or 0 if it is deleted. */
enum violation handoff_judge_change(const json_t *terms, const char *path, unsigned mode);
/* Sets violations[path] in a JSON object. VIOLATION_NONE is ignored. */
void handoff_add_violation(json_t *violations, const char *path, enum violation violation);
/* HANDOFF_FOOTPRINT, listing every path, unless `violations` is empty. */
int handoff_report_violations(json_t *violations, struct error *err);

uint64_t handoff_byte_budget(const json_t *terms);
int handoff_judge_cost(const json_t *terms, struct cost cost, struct error *err);
int handoff_judge_message(const json_t *terms, const struct buffer *message, struct error *err);
/* The message from its first line that is not blank. */
const char *handoff_message_start(const char *message);
