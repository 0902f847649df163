/* Reading a session's manifest for the skill roots that it names. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

#define MANIFEST_SIZE_LIMIT ((size_t)16 << 20)
#define MANIFEST_SKILL_LIMIT 10000

enum manifest_state {
	MANIFEST_NONE,
	MANIFEST_OK,
	MANIFEST_MISSING,
	MANIFEST_UNREADABLE,
	MANIFEST_CORRUPT
};

struct manifest {
	enum manifest_state state;
	char *cause;        /* why it is not ok */
	json_t *roots;      /* an array of strings; NULL unless it is ok */
	uint64_t stat_hash; /* host_stat_hash() of the file that was read, or 0 */
	bool racy;          /* host_stat_is_racy(): the file may have changed since, yet have the same hash */
};

/* `path` has no link in it. `pointer` is NULL for a policy without skills. */
void manifest_load(const char *path, const char *pointer, struct manifest *ret_manifest);
/* Overwrites `bytes`. */
void manifest_parse(struct buffer *bytes, const char *pointer, struct manifest *manifest);
void manifest_clear(struct manifest *manifest);
const char *manifest_state_name(enum manifest_state state);
