/* What a hand-off may change, and what it may say. Pure functions of the stored terms (handoff.h), for any bytes. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/json.h"

#define HANDOFF_MESSAGE_LIMIT ((size_t)16 << 10)

#define MODE_FILE 0100644
#define MODE_PROGRAM 0100755
#define MODE_LINK 0120000
#define MODE_SUBMODULE 0160000

enum offence {
	OFFENCE_NONE,
	OFFENCE_UNSAFE_PATH,
	OFFENCE_OUTSIDE_ALLOW,
	OFFENCE_INSIDE_REFUSE,
	OFFENCE_SYMLINK,
	OFFENCE_SUBMODULE,
	OFFENCE_CI_WORKFLOW,
	OFFENCE_LOCK_FILE,
	OFFENCE_GIT_FILE,
};

struct cost {
	uint64_t files, lines, bytes;
};

/* Whether a checkout of the path stays inside the work tree and out of .git, on any common filesystem. */
bool handoff_path_is_safe(const char *path);
/* By "allow" and "refuse" alone: for the source of a copy. */
enum offence handoff_judge_place(const json_t *terms, const char *path);
/* For a path that changes. `mode` is what it has afterwards, or 0 if it is gone. */
enum offence handoff_judge_change(const json_t *terms, const char *path, unsigned mode);
/* `offences` is an object that gathers them by path. */
void handoff_note_offence(json_t *offences, const char *path, enum offence offence);
int handoff_judge_offences(json_t *offences, struct error *err);

uint64_t handoff_byte_budget(const json_t *terms);
int handoff_judge_cost(const json_t *terms, struct cost cost, struct error *err);
int handoff_judge_message(const json_t *terms, const struct buffer *message, struct error *err);
/* The message from its first line that is not blank. */
const char *handoff_message_start(const char *message);
